"""`node-sim ports`: what is plugged in."""

from node_host.cli.options import JsonOption
from node_host.cli.output import print_json, print_line, print_table
from node_host.links.ports import USB_PREFIX, attached_ports


def ports(*, json: JsonOption = False) -> None:
    """List the serial ports, with the name that finds each USB board wherever it is plugged in.

    Example: node-sim ports --json
    """
    found = attached_ports()
    if json:
        print_json({"format": 1, "ports": found})
    elif not found:
        print_line("No serial port is attached. `node-sim serve` starts a virtual node.")
    else:
        rows = [
            (
                port.device,
                USB_PREFIX + port.serial_number if port.serial_number else "",
                port.usb_id or "",
                port.description,
            )
            for port in found
        ]
        print_table(("port", "or", "USB id", "description"), rows, labels=4)
