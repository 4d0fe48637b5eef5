import pytest

from rlm_providers import (
    AnthropicProvider,
    Message,
    OpenAIProvider,
    Price,
    Tokens,
    estimate_tokens,
    most_tokens,
    price_of,
)


def test_cache_reads_and_writes_have_their_own_rates():
    tokens = Tokens(input=10_000, output=1000, cache_read=6000, cache_write=3000)
    dollars = (1000 * 3 + 6000 * 0.3 + 3000 * 3.75 + 1000 * 15) / 1e6
    assert price_of(AnthropicProvider("claude-sonnet-4-6")).cost(tokens) == pytest.approx(dollars)


def test_a_long_prompt_is_in_a_dearer_tier():
    price = price_of(OpenAIProvider())
    assert price.cost(Tokens(100_000, 1000)) == pytest.approx(0.21)
    assert price.cost(Tokens(900_000)) > 9.5 * price.cost(Tokens(100_000))


def test_odd_counts_still_have_a_price():
    price = price_of(OpenAIProvider("gpt-4o"))
    assert price.cost(Tokens(1000, cache_write=1000)) == pytest.approx(0.0025)
    assert price.cost(Tokens(10, cache_read=1000)) == pytest.approx(0.00125)


def test_an_unlisted_model_has_no_price():
    assert price_of(OpenAIProvider("our-own-model")) is None


def test_the_users_own_price():
    assert Price.per_million(2, 10).cost(Tokens(500_000, 100_000, cache_read=9)) == 2
    for bad in (-1, float("nan"), float("inf")):
        with pytest.raises(ValueError, match="dollars per million"):
            Price.per_million(bad, 1)


def test_estimates_count_bytes():
    assert [estimate_tokens(text) for text in ("", "a", "word" * 10, "緑" * 4, "\ud800")] == [0, 1, 10, 3, 1]
    assert most_tokens([Message("user", "🦀" * 1000)]) > 4000
