from datetime import date, datetime

import pytest
from pydantic import BaseModel, Field, field_validator

from rlm_common.errors import InputError
from rlm_core.loop.schema import Misfit, Schema


@pytest.mark.parametrize(
    ("form", "good", "bad"),
    [
        ("date", ["2024-02-29"], ["yesterday", "2023-02-29", "20240229", "2024-02-29T00:00:00Z"]),
        (
            "date-time",
            ["2024-02-29T10:00:00Z", "2024-02-29t10:00:00.5+01:00"],
            ["2024-02-29", "2024-02-30T10:00:00Z"],
        ),
        ("time", ["10:00:00Z"], ["noon", "25:00:00Z"]),
        ("email", ["a@example.org"], ["nobody"]),
        ("uri", ["https://example.org/a?b", "urn:isbn:1"], ["the home page", "see: here"]),
        ("ipv4", ["192.0.2.1"], ["192.0.2.256"]),
        ("uuid", ["123e4567-e89b-12d3-a456-426614174000"], ["abc"]),
        ("a-format-of-our-own", ["anything"], []),
    ],
)
def test_formats_are_checked(form, good, bad):
    schema = Schema({"type": "array", "items": {"format": form}})
    assert schema.fit([*good, 5]) == [*good, 5]
    for text in bad:
        with pytest.raises(Misfit, match=rf"at \$\[0\]: .* is not an? '{form}'"):
            schema.fit([text])


@pytest.mark.parametrize(
    "draft", ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"]
)
def test_patterns_may_name_unicode_classes_wherever_they_stand(draft):
    schema = Schema(
        {
            "$schema": draft,
            "properties": {"0": {"$ref": "#"}},
            "patternProperties": {r"^\p{Lu}": {"pattern": r"^(?<word>\p{L}+)$"}},
            "additionalProperties": False,
        }
    )
    assert schema.fit({"Über": "Zoë", "0": {"Ж": "緑"}})
    for bad, words in [({"Über": "R2"}, "does not match"), ({"0": {"ж": "a"}}, "'ж' was unexpected")]:
        with pytest.raises(Misfit, match=words):
            schema.fit(bad)


@pytest.mark.parametrize("shape", [{"pattern": "("}, {"type": "text"}, [], int, BaseModel])
def test_what_is_no_schema(shape):
    with pytest.raises(InputError, match=r"(?i)schema"):
        Schema(shape)


class Outage(BaseModel):
    host: str = Field(pattern=r"^\p{Ll}+$")
    day: date
    began: datetime | None = None

    @field_validator("day")
    @classmethod
    def is_past(cls, day):
        if day.year > 2100:
            raise ValueError("that is in the future")
        return day


def test_a_pydantic_model_checks_the_answer_and_is_its_value():
    schema, data = Schema(Outage), {"host": "db", "day": "2024-01-31", "began": "2024-01-31T09:30:00"}
    assert schema.definition == Outage.model_json_schema()
    assert schema.value(schema.fit(data)) == Outage(
        host="db", day=date(2024, 1, 31), began=datetime(2024, 1, 31, 9, 30)
    )
    for change, words in [
        ({"day": "2999-01-01"}, r"\$.day: .*future"),
        ({"day": "yesterday"}, r"\$.day"),
        ({"host": 3}, "string"),
    ]:
        with pytest.raises(Misfit, match=words):
            schema.fit(data | change)


def test_multiples_are_judged_in_decimal():
    cents = Schema({"multipleOf": 0.01})
    assert [cents.fit(each) for each in (19.99, 7, 1e22, True)] == [19.99, 7, 1e22, True]
    with pytest.raises(Misfit, match="multiple"):
        cents.fit(19.995)


def test_a_schema_that_is_only_a_reference_to_itself_is_refused():
    with pytest.raises(InputError, match="itself"):
        Schema({"$ref": "#"}).fit(1)
