"""A tool and a typed result: the script looks up who owns the failing service."""

from pathlib import Path

from pydantic import BaseModel

from rlm_core import Rlm
from rlm_providers import ScriptedProvider

TEAMS = {"payments": "Billing", "catalog": "Storefront", "cart": "Storefront"}


def owner(service: str) -> str:
    """The team that owns a service."""
    return TEAMS[service]


class Page(BaseModel):
    service: str
    errors: int
    team: str


# This stands in for a model, so that the example needs no key. Use OpenAIProvider() or another instead.
provider = ScriptedProvider("""
    let worst = top(count_by(ctx_extract(" ERROR +(\\\\w+)")), 1)[0];
    final_answer(#{service: worst.key, errors: worst.count, team: owner(worst.key)});
""")

rlm = Rlm(provider, tools=[owner])
page = rlm.run("Who should be paged?", Path(__file__).with_name("shop.log"), schema=Page).value
print(f"Page {page.team}: {page.service} has {page.errors} errors.")
