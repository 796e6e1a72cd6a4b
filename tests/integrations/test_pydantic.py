import re
from typing import Literal

import pytest

from kubeqty import Quantity

pydantic = pytest.importorskip("pydantic")
fields = pytest.importorskip("kubeqty.integrations.pydantic")


class Shape(pydantic.BaseModel):
    memory: fields.Bytes = 0
    cpu: fields.Millis = 0
    disk: Quantity | None = None


def test_dumps_read_back():
    shape = Shape(memory="8Gi", cpu=0.25, disk="1.5Gi")
    assert shape.model_dump() == {"memory": 2**33, "cpu": 250, "disk": Quantity("1536Mi")}
    assert shape.model_dump_json() == '{"memory":8589934592,"cpu":"250m","disk":"1536Mi"}'
    assert Shape.model_validate_json(shape.model_dump_json()) == shape
    assert Shape.model_validate(shape.model_dump()) == shape


@pytest.mark.parametrize("field", ["memory", "cpu", "disk"])
@pytest.mark.parametrize("value", ["8GB", True, [], float("inf")])
def test_bad_input_is_a_validation_error(field, value):
    with pytest.raises(pydantic.ValidationError) as caught:
        Shape(**{field: value})
    assert caught.value.errors()[0]["loc"] == (field,)


def test_unions_dump_their_other_members_unchanged():
    class Flexible(pydantic.BaseModel):
        cpu: fields.Millis | Literal["auto"]
        disk: Quantity | list[int]

    assert Flexible(cpu="auto", disk=[1]).model_dump_json() == '{"cpu":"auto","disk":[1]}'


def test_json_schema():
    text, number = Shape.model_json_schema()["properties"]["memory"]["anyOf"]
    assert number == {"type": "number", "minimum": 0}
    assert re.search(text["pattern"], "8Gi") and not re.search(text["pattern"], "8GB")
    dumped = Shape.model_json_schema(mode="serialization")["properties"]
    assert (dumped["memory"]["type"], dumped["cpu"]["type"]) == ("integer", "string")


def test_constraints_apply_to_the_number():
    class Small(pydantic.BaseModel):
        memory: fields.Bytes = pydantic.Field(le=1024)

    assert Small(memory="1Ki").memory == 1024
    with pytest.raises(pydantic.ValidationError):
        Small(memory="2Ki")


def test_a_millis_field_is_read_back_as_millis():
    class Task(pydantic.BaseModel):
        cpu: fields.Millis

    cpu = Task(cpu="250m").cpu
    assert [Task(cpu=each).cpu for each in (cpu, cpu * 2, cpu + cpu, 1000 - cpu)] == [
        250,
        500,
        500,
        750,
    ]
    assert (repr(cpu), Quantity(cpu), Task(cpu=250).cpu) == ("250", Quantity("250m"), 250_000)
