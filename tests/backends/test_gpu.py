"""The checks that keep CUDA right with no GPU: a race detector, and NVIDIA's own compiler."""

import re
import shutil

import numpy as np
import pytest

import kernelrace as kr
from backends import every_kernel
from kernelrace.backend import load_backend
from kernelrace_backends.gpu import common, cuda, roofs
from kernelrace_backends.gpu.sources import Source
from support import CHECKOUT, missing, need, python

RACY = '''
import numpy as np, kernelrace as kr
from kernelrace.backend import load_backend
backend = load_backend("opencl")
backend.probe()
device = kr.Device(backend)
source = """KERNEL swap(GLOBAL int *out) {
    LOCAL_ARRAY int shared[GROUP];
    shared[LOCAL_ID] = LOCAL_ID;
    out[GLOBAL_ID] = shared[GROUP - 1 - LOCAL_ID];
}"""
out = device.empty(128, np.int32)
device.compile(source).swap(128, out)
device.download(out)
'''


def under_oclgrind(*arguments):
    if not shutil.which("oclgrind"):
        missing("Oclgrind is not installed")
    prefix = ["oclgrind", "--data-races", "--uniform-writes"]
    return python(*arguments, prefix=prefix, PYTHONPATH=CHECKOUT / "tests", PYOPENCL_NO_CACHE=1)


def test_no_kernel_has_a_race_or_a_stray_access():
    done = under_oclgrind(every_kernel.__file__)
    assert (done.returncode, done.stderr[:3000]) == (0, "")
    assert "Oclgrind" in done.stdout


def test_the_race_detector_finds_a_missing_barrier():
    assert "data race" in under_oclgrind("-c", RACY).stderr


@pytest.fixture(scope="module")
def to_ptx():
    try:
        from cupy.cuda import nvrtc

        nvrtc.getVersion()
    except Exception as error:
        missing(f"NVRTC is not installed ({error}): add the dependency group nvrtc")

    def to_ptx(source):
        """No kernel may spill, keep an array outside registers, or need over the 32 kB that every device has."""
        program = nvrtc.createProgram(source, "kernels.cu", (), ())
        try:
            nvrtc.compileProgram(program, ["--gpu-architecture=sm_90", "--std=c++17", "--ptxas-options=-v"])
        except nvrtc.NVRTCError:
            raise SyntaxError(nvrtc.getProgramLog(program)) from None
        print(log := nvrtc.getProgramLog(program).rstrip("\0"))
        assert "warning" not in log
        assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}
        assert all(int(size) <= 2**15 for size in re.findall(r"(\d+) bytes smem", log))
        return nvrtc.getPTX(program).decode()

    return to_ptx


def test_nvrtc_compiles_every_kernel_without_a_warning(to_ptx):
    need("opencl")
    sources = every_kernel.run_all()
    on_tensor_cores = {each.replace("#define HALVES 0", "#define HALVES 1") for each in sources if "DEPTH 16" in each}
    assert on_tensor_cores - sources
    for source in sources | on_tensor_cores:
        ptx = to_ptx(source)
        assert all(f".entry {name}(" in ptx for name in every_kernel.kernel_names(source))


def test_nvrtc_compiles_the_backends_own_kernels(to_ptx):
    for source in (cuda.STALL, common.OVERWRITE):
        assert ".entry" in to_ptx(Source.of(source).full({}))
    assert ".entry multiply_add" in to_ptx(Source.of(roofs.SOURCE).full(roofs.DEFINES | {"real": np.float32}))


def test_nvrtc_refuses_what_only_opencl_knows(to_ptx):
    source = Source("KERNEL f(GLOBAL int *out) {\nout[get_global_id(0)] = 1; }", "mine.py", 10)
    with pytest.raises(SyntaxError) as refusal:
        to_ptx(source.full({}))
    assert source.first_error(str(refusal.value)).startswith("mine.py, line 11 (`out[get_global_id(0)] = 1; }`): ident")


@pytest.fixture(params=["opencl", "cuda"])
def device(request):
    need(request.param)
    backend = load_backend(request.param)
    backend.probe()
    return kr.Device(backend)


def test_scalars_and_strides_arrive_as_declared(device):
    source = """KERNEL f(GLOBAL const real *x, i64 n, double d, float s, GLOBAL double *out) {
        if (GLOBAL_ID < 4) out[GLOBAL_ID] = d + x[GLOBAL_ID] + n + s + OFFSET;
    }"""
    x, out = device.upload(np.float32([[0, 2], [1, 3]]).T), device.empty(4)
    device.compile(source, real=np.float32, OFFSET=10).f(4, x, 2**40, 0.5, np.float32(0.25), out)
    assert (device.download(out) - 2**40).tolist() == [10.75, 11.75, 12.75, 13.75]


@pytest.mark.parametrize("shape", [(), (0, 3), (1 << 15,), (50_021,), (7, 9973)])
def test_copies_of_any_size_arrive_whole(device, shape):
    array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    buffer = device.upload(array)
    assert np.array_equal(device.download(buffer), array)
    assert array.size < 2 or np.array_equal(device.download(buffer[1:]), array[1:])


def test_a_host_array_is_not_taken_for_a_buffer(device):
    with pytest.raises(TypeError, match=r"device\.upload"):
        device.compile("KERNEL f(GLOBAL int *x) {}").f(1, np.zeros(1, np.int32))


def test_a_buffer_too_large_for_the_device_is_declined(device):
    with pytest.raises(kr.Unsupported):
        device.empty(2**45)
