"""Given a schema and a JSON list of TOML texts, prints what jsonschema finds wrong with each."""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import validators

schema, texts = (json.loads(Path(name).read_bytes()) for name in sys.argv[1:])
draft = validators.validator_for(schema, default=None)
draft.check_schema(schema)
validator = draft(schema)


def complaints(text):
    errors = validator.iter_errors(tomllib.loads(text))
    return "\n".join(f"{error.json_path}: {error.message}" for error in errors)


print(json.dumps([complaints(text) for text in texts]))
