"""Turning LLVM's intermediate code into an object file for this processor, and loading that."""

import platform
from functools import cache
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding as llvm

_LOADED: list[Any] = []
"""Machine code lives only as long as the engine that loaded it."""


class Code(NamedTuple):
    """An object file with one entry point."""

    entry: str
    needs: list[str]
    """The functions that it calls from outside."""
    object_file: bytes


@cache
def target() -> tuple[str, str, str, str]:
    """What an object file is good for: the system, processor, its features and LLVM's version."""
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features, llvmlite.__version__


def emit(intermediate: str, entry: str) -> Code:
    """Optimise a module as one program, and keep only what ``entry`` uses."""
    module, machine = llvm.parse_assembly(intermediate), _machine()
    for function in module.functions:
        if not function.is_declaration and function.name != entry:
            function.linkage = "internal"
    # One round leaves numba's handling of exceptions, which no kernel raises. Two drop it.
    for level in 2, 3:
        options = llvm.create_pipeline_tuning_options(speed_level=level)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = level == 3
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
    outside = [function.name for function in module.functions if function.is_declaration]
    needs = [name for name in outside if not name.startswith("llvm.")]
    return Code(entry, needs, machine.emit_object(module))


def load(code: Code) -> int:
    """The address of the entry point."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    if platform.system() == "Windows" or not all(map(llvm.address_of_symbol, code.needs)):
        import numba

        numba.njit(lambda: 0)()  # Compiling anything makes numba supply its runtime's functions.
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    _LOADED.append(engine)
    return int(engine.get_function_address(code.entry))


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, processor, features, _ = target()
    relocation = {"x86": "static", "pow": "pic"}.get(triple[:3], "default")  # As numba has it.
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=processor, features=features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )
