"""The folder that `run --out` writes."""

from pathlib import Path

import numpy as np

from node_sim.files import claim_folder, replacing, write_csv, write_text
from node_sim.result.result import Result
from node_sim.result.storage import FILE_NAME, encode, stored_nodes


def save_folder(result: Result, folder: Path, overwrite: bool) -> list[Path]:
    claim_folder(folder, FILE_NAME, overwrite)
    document, table, scenario = folder / FILE_NAME, folder / "runs.csv", folder / "scenario.toml"
    with replacing(document) as scratch, scratch.open("wb") as file:
        file.writelines(encode(result, stored_nodes(result)))
    columns = result.columns()
    values = (np.asarray(column).tolist() for column in columns.values())
    write_csv(table, [list(columns), *zip(*values, strict=True)])
    write_text(scenario, result.scenario.to_toml())
    return [document, table, scenario]
