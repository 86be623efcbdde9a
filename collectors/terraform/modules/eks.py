from collectors.terraform.modules.call import Call, Expansion


def recognises(source: str) -> bool:
    return False


def expand(call: Call) -> Expansion:
    return Expansion()
