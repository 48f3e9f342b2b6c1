"""CI installs all that the tests need, so there a skip would hide a test that never runs."""

import os

import pytest


def refuse_skip(report):
    if report.skipped and os.environ.get("NODE_SIM_NO_SKIPS"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        report.outcome, report.longrepr = "failed", f"NODE_SIM_NO_SKIPS is set. {reason}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))
