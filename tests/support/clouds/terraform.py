"""Writing resources, in the shape that a state has them, as code."""

import json


def hcl(by_address):
    return "".join(
        'resource "{}" "{}" {{\n{}}}\n'.format(*address.split("."), _body(attributes))
        for address, attributes in by_address.items()
    )


def _body(attributes):
    lines = []
    for name, value in attributes.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            lines += [f"{name} {{\n{_body(block)}}}\n" for block in value]
        else:
            lines.append(f"{name} = {json.dumps(value)}\n")
    return "".join(lines)
