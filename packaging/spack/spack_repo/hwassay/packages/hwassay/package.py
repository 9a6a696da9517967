"""Spack's recipe. It builds the checkout that holds it, as far as that is committed."""

# Spack's recipes take their directives from a star import.
# ruff: noqa: F403, F405

from pathlib import Path

from spack_repo.builtin.build_systems.meson import MesonPackage

from spack.package import *

CHECKOUT = Path(__file__).resolve().parents[6]


class Hwassay(MesonPackage):
    """Shows what CPUs and GPUs claim, what they deliver, and what a program gets from them."""

    git = CHECKOUT.as_uri()

    license("MIT")

    version("main", branch="main")

    variant("cuda", default=False, description="Watch CUDA programs")
    variant("libpfm", default=True, description="Event names beyond the built-in tables")
    variant("llvm", default=False, description="Replay OpenCL kernels, for banks")
    variant("opencl", default=True, description="OpenCL devices")
    variant("python", default=True, description="The Python module")

    requires("platform=linux")
    requires(
        "target=x86_64",
        when="target=x86_64:",
        msg="Spack's -march would change the instructions of the benchmarks that hwassay times",
    )

    depends_on("c", type="build")
    depends_on("meson@0.61:", type="build")
    depends_on("elfutils")
    depends_on("hwloc@2:")
    depends_on("jansson")
    depends_on("ncurses")
    depends_on("zlib-api")
    depends_on("zycore-c")
    depends_on("zydis@4")
    depends_on("cuda@12.5:", when="+cuda")
    depends_on("libpfm4", when="+libpfm")
    depends_on("llvm@14:19+clang", when="+llvm", type=("build", "link", "run"))
    depends_on("opencl-c-headers", when="+opencl")
    extends("python@3.9:", when="+python")

    def meson_args(self):
        arguments = ["-Dtests=false"]
        for feature in ("cuda", "libpfm", "llvm", "opencl"):
            state = "enabled" if self.spec.satisfies(f"+{feature}") else "disabled"
            arguments.append(f"-D{feature}={state}")
        if self.spec.satisfies("+cuda"):
            arguments.append(f"-Dtoolkit={self.spec['cuda'].prefix}")
        return arguments

    @run_after("install", when="+python")
    def install_python_module(self):
        module = Path(python_platlib) / "hwassay"
        install_tree(join_path(self.stage.source_path, "python", "hwassay"), str(module))
        (module / "libhwassay.so.0").symlink_to(join_path(self.prefix.lib, "libhwassay.so.0"))
