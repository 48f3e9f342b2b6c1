"""Prints passages of text and tables, such as a rule."""

from node_host.cli.output import print_line, print_table
from node_sim.report.tables import Passage, Table, rule_passage
from node_sim.rule import Rule
from node_sim.scenario import Scenario


def print_rule(scenario: Scenario, rule: Rule) -> None:
    print_passage(rule_passage(scenario, rule))


def print_passage(passage: Passage) -> None:
    after_table = False
    for item in passage:
        if after_table:
            print_line()
        if isinstance(item, Table):
            print_table(*item)
        else:
            print_line(item)
        after_table = isinstance(item, Table)
