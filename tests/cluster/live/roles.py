"""The roles that the manual gives."""

import re

import yaml

from tests.support import ROOT


def documented(kind):
    text = (ROOT / "docs" / "live.md").read_text("utf-8")
    blocks = map(yaml.safe_load, re.findall(r"```yaml\n(apiVersion.*?)```", text, re.S))
    return next(each for each in blocks if each["kind"] == kind)


def grants(role):
    return {
        (group, resource, verb)
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
