"""Reads a remedy as a user would: it takes what is asked for, and none of the alternatives."""

import re
from typing import NamedTuple

from engines import Container


class Setup(NamedTuple):
    container: Container
    options: tuple = ()  # belljar's

    def run(self, subcommand, *words):
        return self.container.run("belljar", subcommand, *" ".join(self.options).split(), *words)

    def mended(self, message):
        """This setup with what `message` asks for, to have namespaces."""
        rest = message.replace("belljar: ", "").split("to have namespaces instead: ")[-1]
        asked = "\n".join(line for line in rest.splitlines() if not line.startswith("or, "))
        flags = "".join(re.findall(r"^start the \w+ container with (.*)", asked, re.M))
        capabilities = "".join(re.findall(r"^give belljar ((?:CAP_\w+ )+)", asked, re.M))
        changes = (*re.split(r" (?=--)", flags), *capabilities.split())
        options = re.findall(r"pass (?:belljar )?(--\w+ \w+)", asked)
        container = self.container._replace(
            changes=(*self.container.changes, *filter(None, changes)))
        if "take it out there" in asked and f"--cap-add {container.dropped}" in changes:
            container = container._replace(dropped=None)
        return Setup(container, (*self.options, *options))

    def without(self, part):
        changes = tuple(each for each in self.container.changes if each != part)
        return Setup(self.container._replace(changes=changes),
                     tuple(each for each in self.options if each != part))

    @property
    def parts(self):
        return (*self.container.changes, *self.options)
