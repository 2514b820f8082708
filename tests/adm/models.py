"""Small model files for the tests."""

import json

import me314 as md

FORCE = """\
Force: 3
Body: 2
Fx: 3*t+1
Fy: -sin(0.4*t)
IsInGlobal: 0
xPprime: 4.1
yPprime: -10.3
"""

SPRING = """\
TSDA: 7
BodyI: 2
xPprimeI: 0
yPprimeI: 0
xPground: 1
yPground: 2
kTSDA: {k}
cTSDA: {c}
hTSDA: {h}
lZero: {l0}
"""


def example(name):
    return md.adm.EXAMPLES[name].read_text(encoding="utf-8")


def body(q0=(0, 0, 0), qd0=(0, 0, 0), mass=1, jbar=1, **more):
    return {"mass": mass, "jbar": jbar, "q0": q0, "qd0": qd0, **more}


def part(kind, body1, body2=None, **keys):
    return {"type": kind, "body1": body1, **({"body2": body2} if body2 else {}), **keys}


def pivot(number, point=(0, 0), at=(0, 0)):
    return [part(f"Absolute{x}", number, sP1=point, fun=v) for x, v in zip("XY", at, strict=True)]


def text(bodies, constraints=(), forces=(), gravity=(0, 0)):
    sections = {"bodies": bodies, "constraints": constraints, "forces": forces}
    numbered = {
        name: [{"id": i, **entry} for i, entry in enumerate(entries, 1)]
        for name, entries in sections.items()
    }
    return json.dumps({"gravity": gravity, **numbered}, indent=1)


def build(*sections, functions=None, **more):
    return md.parse_adm(text(*sections, **more), functions)
