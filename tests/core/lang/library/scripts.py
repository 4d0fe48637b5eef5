from rlm_core.lang import Sandbox


def value_of(expression, **constants):
    outcome = Sandbox().run(f"final_answer({expression})", constants=constants)
    assert outcome.error is None
    return outcome.answer_value


def error_of(script, **constants):
    error = Sandbox().run(script, constants=constants).error
    assert error
    return error.splitlines()[0]
