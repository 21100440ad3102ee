"""Find the fields of a device's settings that break its schema."""

import json

from jsonschema import Draft7Validator

SCHEMA = {
    "type": "object",
    "properties": {
        "volume": {"type": "integer", "maximum": 10},
        "relays": {"const": [False, True]},
    },
}


def faulty_fields(validator, settings):
    errors = validator.iter_errors(settings)  # <- changes
    return sorted(error.path[0] for error in errors)


Draft7Validator.check_schema(SCHEMA)
validator = Draft7Validator(SCHEMA)
settings = json.loads('{"volume": 14, "relays": [0, 1]}')
print("faulty:", faulty_fields(validator, settings))
