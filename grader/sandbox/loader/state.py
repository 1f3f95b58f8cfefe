"""Which names may hold state, and which statements could have a hand in it.

It errs one way only. Statements that share anything changeable are linked, whatever they do with it, so
running a name's linked statements in order leaves it as running the whole file would.
"""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from grader.sandbox.loader.names import root_name
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.statements import Statement

MODULES, FILES = "<modules>", "<files>"
# State that lives outside any name, and the words by which code gets at it.
_CHANNELS = {
    FILES: "open load loadtxt genfromtxt fromfile memmap save savez savez_compressed savetxt tofile dump connect "
    "to_csv to_json to_pickle to_parquet to_feather to_excel to_hdf to_sql imread imsave ZipFile "
    "exists is_file isfile listdir glob iterdir mkdir makedirs chdir copyfile FileHandler basicConfig",
    MODULES: "__import__ import_module reload run_path",
    "<errors>": "seterr filterwarnings simplefilter FloatingPointError RuntimeWarning Warning",
    "<environment>": "environ getenv",
    "<decimals>": "getcontext setcontext Decimal",
}
_CHANNEL_OF = {word: channel for channel, words in _CHANNELS.items() for word in words.split()}
_OF_FILES = re.compile(r"(read|write)_\w+")  # such as read_table and write_text
_SEEDING = {"seed", "manual_seed"}
_DRAWING = {*_SEEDING, "random", "rand", "randn", "randint", "randperm", "sample"}
_BY_STRING = {"exec", "eval", "globals"}
_OWN_NAMESPACE = {"builtins", "__builtins__", "__main__", "__globals__", "f_globals"}
_PROCESS_WIDE = {
    *("setattr", "delattr", "__dict__", "vars", "modules", "patch", "ctypes", "signal", "setrecursionlimit"),
    *("settrace", "setprofile", "set_default_dtype", "set_grad_enabled", "set_option"),
}
_GIVE_NUMBERS = {"log", "log2", "log10", "exp", "sqrt", "pow", "abs", "float", "int", "float64", "finfo"}


class State:
    def __init__(self, program: Program, channel_of_module: Callable[[str], str | None]) -> None:
        self._program = program
        self._statements = [s for s in program.statements if s.code and program.would_run(s)]
        self.is_dynamic = any(map(_reaches_any_name, self._statements))
        self._channels = self._find_channels(channel_of_module)
        changeable = set()
        for statement in self._statements:
            if self._channels[statement] or statement.names.binds_later or not self._is_fixed(statement.node):
                changeable |= statement.names.binds
            changeable |= statement.names.binds_later | _patched(statement)
        self.changeable = self._with_readers(changeable)
        self.rebound = self._with_readers(
            name for name, found in program.assignments.items() if _differ(program, found)
        )
        self._sharers: dict[str, list[Statement]] = {}

    def linked(self, names: Iterable[str]) -> set[Statement]:
        """Every statement that could change what these names hold."""
        if self.is_dynamic:
            return set(self._statements)
        seen = self.changeable.intersection(names)
        if seen and not self._sharers:
            for statement in self._statements:
                for name in self._shared(statement):
                    self._sharers.setdefault(name, []).append(statement)
        found, todo = set(), list(seen)
        while todo:
            for statement in self._sharers.get(todo.pop(), []):
                if statement not in found:
                    found.add(statement)
                    todo += (new := self._shared(statement) - seen)
                    seen |= new
        return found

    def may_disturb(self, statement: Statement) -> bool:
        """Whether running it, or what it defines, could leave a mark on code that does not use it."""
        names = statement.names
        changes_library = names.sets_attribute or not _PROCESS_WIDE.isdisjoint(names.mentions)
        return changes_library or _reaches_any_name(statement) or bool(self._shared(statement))

    def _shared(self, statement: Statement) -> set[str]:
        names = statement.names
        used = names.binds | names.reads | names.binds_later
        return (used & self.changeable) | self._channels.get(statement, set())

    def _find_channels(self, channel_of_module: Callable[[str], str | None]) -> dict[Statement, set[str]]:
        program, channels = self._program, defaultdict(set)
        is_seeded = any(
            isinstance(s.node, ast.Expr) and s.names.mentions & _SEEDING for s in self._statements
        )
        starred = {
            channel_of_module(module) for star in program.star_imports for module in star.names.imports
        }
        for statement in self._statements:
            names = statement.names
            found: set[str | None] = {_CHANNEL_OF[word] for word in names.mentions & _CHANNEL_OF.keys()}
            if any(map(_OF_FILES.fullmatch, names.mentions)):
                found.add(FILES)
            found.update(map(channel_of_module, names.imports))
            if starred and any(
                n not in program.assignments and not hasattr(builtins, n) for n in names.reads
            ):
                found |= starred
            if is_seeded and names.mentions & _DRAWING and not _is_graded_function(program, statement):
                found.add("<random>")
            channels[statement] = {channel for channel in found if channel}
        return channels

    def _is_fixed(self, node: ast.AST | None) -> bool:
        """Whether what it makes can never change, as long as the names that it reads do not."""
        match node:
            case None | ast.Import() | ast.ImportFrom() | ast.Constant() | ast.Name():
                return True
            case ast.FunctionDef(args=arguments, decorator_list=decorators):
                roots = (root_name(d.func if isinstance(d, ast.Call) else d) for d in decorators)
                imported = all(s.origin for root in roots for s in self._program.assignments.get(root, []))
                return imported and self._is_fixed(arguments)
            case ast.ClassDef(name, body=body) if name in self._program.classes:
                return all(isinstance(inner, ast.Expr | ast.Pass) or self._is_fixed(inner) for inner in body)
            case ast.arguments(defaults=defaults, kw_defaults=keyword_defaults):
                return all(map(self._is_fixed, [*defaults, *keyword_defaults]))
            case (
                ast.Assign(value=inner)
                | ast.AnnAssign(value=inner)
                | ast.Attribute(inner)
                | ast.UnaryOp(_, inner)
            ):
                return self._is_fixed(inner)
            case ast.Lambda(arguments):
                return self._is_fixed(arguments)
            case ast.BinOp(left, _, right):
                return self._is_fixed(left) and self._is_fixed(right)
            case ast.Tuple(items):
                return all(map(self._is_fixed, items))
            case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee), items, []):
                return callee in _GIVE_NUMBERS and all(map(self._is_fixed, items))
        return False

    def _with_readers(self, names: Iterable[str]) -> set[str]:
        """These names, and all that is made from them."""
        found = set(names)
        todo = list(found)
        while todo:
            for reader in self._program.readers.get(todo.pop(), []):
                todo += (new := reader.names.binds - found)
                found |= new
        return found


def _is_graded_function(program: Program, statement: Statement) -> bool:
    return any(program.graded[name].has_parameters for name in statement.names.binds & program.graded.keys())


def _reaches_any_name(statement: Statement) -> bool:
    names = statement.names
    if not (_BY_STRING.isdisjoint(names.reads) and {"vars", "locals"}.isdisjoint(names.reads_now)):
        return True
    return not _OWN_NAMESPACE.isdisjoint(names.mentions) or {"modules", "__name__"} <= names.mentions


def _patched(statement: Statement) -> set[str]:
    """The globals that are given attributes here, which even a function or a library can be."""
    names, found = statement.names, set()
    if statement.node and (
        names.sets_attribute or not names.mentions.isdisjoint(("setattr", "vars", "__dict__"))
    ):
        for node in ast.walk(statement.node):
            match node:
                case ast.Attribute(ctx=ast.Store()) | ast.Attribute(attr="__dict__"):
                    found.add(root_name(node))
                case ast.Call(ast.Name("setattr" | "vars"), [first, *_]):
                    found.add(root_name(first))
    return found & names.reads


def _differ(program: Program, assignments: list[Statement]) -> bool:
    return len(assignments) > 1 and len({s.origin or s.text for s in assignments if program.would_run(s)}) > 1
