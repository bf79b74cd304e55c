"""Generates the message classes from the checkout's control.proto whenever a wheel is built."""

import subprocess
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):
    def initialize(self, version, build_data):
        # `flatsat=` puts the generated module inside the package.
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=flatsat=../../proto"]
        outputs = ["--python_out=src", "--pyi_out=src"]
        subprocess.run([*protoc, *outputs, "flatsat/control.proto"], cwd=self.root, check=True)
