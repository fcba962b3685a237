"""Three ways to posterior draws. Each gives its CPU seconds, and draws as (chain, draw, ...)."""

import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from conjsym.runtime.sampling.diagnostics import mixing_of

CHAINS, WARM_UP = 4, 500


def cost(seconds, draws):
    """The CPU seconds for 1,000 effective draws of the worst quantity."""
    return 1000 * seconds / min(mixing_of(v).effective_draws.min() for v in draws.values())


def ours(module, data, names, count, seed):
    """Chains stop by their own rule. Independent draws are as many as the peers make."""
    start = time.process_time()
    posterior = module.Posterior(**data, rng=seed)
    if posterior.independent:
        drawn = posterior.sample(count, seed)._asdict()
        draws = {name: drawn[name].reshape(CHAINS, count // CHAINS, -1) for name in names}
    else:
        draws = posterior.chains(*names)
    return time.process_time() - start, draws


def nuts(model, data, names, count):
    """With the warm-up, but without the compilation."""
    import jax  # only these rows need wait for it
    import numpyro
    from numpyro.infer import NUTS, init_to_median

    numpyro.enable_x64()
    kernel = NUTS(model, init_strategy=init_to_median)
    data = {name: jax.numpy.asarray(value) for name, value in data.items()}
    keys = jax.random.split(jax.random.PRNGKey(0), CHAINS)
    starts = [kernel.init(key, WARM_UP, model_kwargs=data) for key in keys]
    constrained = kernel.postprocess_fn((), data)

    def step(state, _):
        state = kernel.sample(state, (), data)
        return state, {name: constrained(state.z)[name] for name in names}

    def chain(state):
        return jax.lax.scan(step, state, length=WARM_UP + count // CHAINS)[1]

    compiled = jax.jit(chain).lower(starts[0]).compile()
    start = time.process_time()
    runs = [jax.block_until_ready(compiled(state)) for state in starts]
    seconds = time.process_time() - start
    return seconds, {name: np.array([run[name][WARM_UP:] for run in runs]) for name in names}


def _as_r(name, value):
    value = np.asarray(value, float)
    listed = f"c({','.join(map(repr, value.ravel('F').tolist()))})"
    return f'"{name}" <- {listed}\n'


def jags(model, data, names, count):
    """With its module for linear models. Writing the draws out as text is not timed."""
    script = ["load glm", 'model in "model"', 'data in "data"', f"compile, nchains({CHAINS})"]
    script += ["initialize", f"adapt {WARM_UP // 2}", f"update {WARM_UP // 2}"]
    script += [*(f"monitor {name}" for name in names), f"update {count // CHAINS}"]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model").write_text(f"model {{\n{model.replace('; ', chr(10))}\n}}\n")
        (folder / "data").write_text("".join(_as_r(*pair) for pair in data.items()))

        def run(*last):
            (folder / "script").write_text("\n".join([*script, *last, "exit\n"]))
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(["jags", "script"], cwd=folder, capture_output=True, check=True)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        seconds = run()
        run("coda *")
        chains = [np.loadtxt(folder / f"CODAchain{i + 1}.txt")[:, 1] for i in range(CHAINS)]
    return seconds, {"all": np.reshape(chains, (CHAINS, -1, count // CHAINS)).mT}
