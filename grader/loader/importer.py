"""Runs a student's file when their code imports it. `Submission.module` decides which file a name means."""

import builtins
import importlib
import posixpath
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.loader.code_file import CodeFile
from grader.loader.kinds import Namespace
from grader.loader.project import module_name
from grader.loader.submission import Submission


class Importer:
    """Makes `import` find the student's own modules. It is both a finder and a loader, in importlib's terms."""

    def __init__(self, submission: Submission, run_file: Callable[[CodeFile, Namespace], None]) -> None:
        self._submission = submission
        self._run_file = run_file
        self._modules: dict[CodeFile, ModuleType] = {}
        self._usual_import = builtins.__import__

    def install(self) -> None:
        """Make every later import in this process ask this importer first."""
        sys.meta_path.insert(0, self)
        # Python asks no finder about a module that is already loaded, as a standard one may be.
        if self._submission.shadowed_modules:
            builtins.__import__ = self._import_with_shadows  # type: ignore[assignment]

    def load_for_answers(self, file: CodeFile) -> None:
        """Run a file that the grader needs. One of a project is imported, as it is on the student's machine."""
        if self._submission.spec.project:
            importlib.import_module(module_name(file.path))
        else:
            self.load(file)

    def load(self, file: CodeFile, module: ModuleType | None = None) -> ModuleType:
        """Return a file's module. The first call runs the file, in `module` or else in a new one."""
        if file not in self._modules:
            if module is None:
                module = ModuleType(f"submission_{len(self._modules)}")
                sys.modules[module.__name__] = module  # dataclasses look their module up
            self._modules[file] = module
            module.__file__ = self._submission.own_path(file.path)
            if self._submission.spec.project:
                # An import may leave out the file's folders, and so may the path of a file that was uploaded loose.
                packages = posixpath.dirname(file.path).replace("/", "."), module.__package__ or ""
                module.__package__ = max(packages, key=len)
            self._run_file(file, vars(module))
        return self._modules[file]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Claim the name of a student's module or folder. Return None for any other, which Python then looks for."""
        file = self._submission.module(name)
        if name in self._submission.shadowed_modules:
            return None
        is_package = self._submission.is_folder(name)
        if file is None and not is_package:
            return None
        return ModuleSpec(name, self, loader_state=file, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._modules.get(spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and module.__spec__.loader_state:
            self.load(module.__spec__.loader_state, module)

    def _import_with_shadows(
        self, name: str, namespace: Any = None, *others: Any, **keywords: Any
    ) -> ModuleType:
        """Import a module, giving the student's code their own statistics.py, and libraries the standard one."""
        file = None
        if name in self._submission.shadowed_modules:
            file = self._submission.module(name)
        students = [module for other, module in self._modules.items() if other is not file]
        if file is None or not any(vars(module) is namespace for module in students):
            return self._usual_import(name, namespace, *others, **keywords)
        # Their kernel may have had the standard module loaded, so its names stay available too.
        standard = vars(importlib.import_module(name))
        module = ModuleType(name)
        vars(module).update({key: value for key, value in standard.items() if not key.startswith("_")})
        return self.load(file, module)
