"""The only reasons for which CI lets a test be skipped: the ways in which machines differ.

A missing package is not among them, since .ci/run installs tools/packages.tsv. Nor is anything that
hwassay answered, or a regression would turn its test into a skip.
"""

import os
import re
import shutil

import pytest

REASONS = (
    r"this CPU (lacks|has|is) .*",
    r"needs (x86-64|root|an ordinary user|two CPUs|CPU 0|\d+ GiB).*",
    r"this machine (allows no|has) .*",
    r"(perf|likwid-bench|likwid-pin|AddressSanitizer) does not run .*",
    r"\.\./shared/.* is absent",
    # Where there is micromamba, .ci/run installs these too.
    *([] if shutil.which("micromamba") else [r"python3\.\d+ is not installed"]),
)


def fail_unless_listed(report):
    if not (os.environ.get("CI") and report.skipped) or hasattr(report, "wasxfail"):
        return
    path, line, message = report.longrepr
    reason = message.removeprefix("Skipped: ")
    if not any(re.fullmatch(pattern, reason) for pattern in REASONS):
        report.outcome = "failed"
        report.longrepr = f"{path}:{line}: tests/e2e/skips.py doesn't allow this skip: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_unless_listed((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_unless_listed((yield).get_result())
