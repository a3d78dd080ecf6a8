"""Numba pipelines that optimise each kernel, and make its machine code, once and as a whole.

Numba would do both for every function together with all that it calls, so a helper deep in the
engine would be compiled again at each level above it.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_FUNCTION_LEVEL, _KERNEL_LEVEL = 1, 3  # as in -O1 and -O3
_PYTHON_WRAPPER = "_ZN7cpython"


class _Code(JITCodeLibrary):  # type: ignore[misc]
    def _passes_at(self, level: int) -> Any:
        tuning = llvm.create_pipeline_tuning_options(level)
        tuning.loop_vectorization = True
        tuning.slp_vectorization = False
        tuning.loop_unrolling = False  # a third of the time to compile, for no measurable speed
        return llvm.create_pass_builder(self._codegen._tm, tuning)

    def _optimize_functions(self, module: Any) -> None:
        """Only tidied, so that each kernel that links them has less to read."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration and not function.name.startswith(_PYTHON_WRAPPER):
                passes = self._passes_at(_FUNCTION_LEVEL)
                passes.getFunctionPassManager().run(function, passes)


class _HelperCode(_Code):
    """Only ever linked into kernels, so it needs no machine code and no place in memory."""

    codegen = SimpleNamespace(set_env=lambda _name, _environment: None)

    def _optimize_final_module(self) -> None:
        """Left to the kernels."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCode(_Code):
    def _optimize_final_module(self) -> None:
        # Nobody else calls these copies, so they can be inlined and dropped.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        # Numba runs the passes twice, to prune reference counts that kernels do not have.
        passes = self._passes_at(_KERNEL_LEVEL)
        passes.getModulePassManager().run(self._final_module, passes)


class KernelCompiler(Compiler):  # type: ignore[misc]
    code: ClassVar[type[_Code]] = _KernelCode

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(KernelCompiler):
    code = _HelperCode
