"""A whole backend. JAX's calls return before their work is done, so the clock has to wait for it."""

import contextlib

import kernelrace as kr


class Jax(kr.Backend):
    """JAX on the CPU."""

    threaded = True

    def probe(self):
        try:
            import jax
        except ImportError as error:
            raise kr.Unavailable(f"{error}. Get it with: pip install jax") from error
        self.jax, self.cpu = jax, jax.devices("cpu")[0]
        jax.config.update("jax_enable_x64", True)  # or it would narrow float64 to float32
        if self.jax.device_put(1, self.cpu) + 1 != 2:
            raise kr.Unavailable("a test sum gave the wrong answer")
        return f"JAX {jax.__version__} on the CPU"

    def environment(self, threads):
        return super().environment(threads) | {"JAX_PLATFORMS": "cpu", "NPROC": str(threads)}

    def upload(self, array):
        return self.jax.device_put(array.copy(), self.cpu)

    def wait(self, result):
        self.jax.block_until_ready(self.jax.live_arrays() if result is None else kr.leaves(result))

    @contextlib.contextmanager
    def watch_compiler(self, record):
        """Optional: it moves JAX's tracing and compiling from the first call to `compile_s`."""

        def listen(event, seconds, **_):
            if event.startswith("/jax/core/compile/"):
                record(seconds, seconds)

        self.jax.clear_caches()
        self.jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield
        finally:
            self.jax.monitoring.unregister_event_duration_listener(listen)
