"""Finds the names in a file that may hold changing state, and the statements that could change it.

When in doubt, it says that they do. Statements that share anything changeable are linked, whatever they do with
it, so running a name's linked statements in order leaves it as running the whole file would.

Some state lives outside any name, such as files and the environment. Each such place is a "channel". It is
treated as one more name, which a statement shares if it uses one of the channel's words.
"""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from grader.loader.code_file import CodeFile
from grader.loader.names import root_name
from grader.loader.statements import Statement

MODULES = "<modules>"
FILES = "<files>"
_RANDOM = "<random>"
_WORDS_OF_CHANNEL = {
    FILES: "open load loadtxt genfromtxt fromfile memmap save savez savez_compressed savetxt tofile dump connect "
    "to_csv to_json to_pickle to_parquet to_feather to_excel to_hdf to_sql imread imsave ZipFile "
    "exists is_file isfile listdir glob iterdir mkdir makedirs chdir copyfile FileHandler basicConfig",
    MODULES: "__import__ import_module reload run_path",
    "<errors>": "seterr filterwarnings simplefilter FloatingPointError RuntimeWarning Warning",
    "<environment>": "environ getenv",
    "<decimals>": "getcontext setcontext Decimal",
}
_CHANNEL_OF_WORD = {word: channel for channel, words in _WORDS_OF_CHANNEL.items() for word in words.split()}
_FILE_FUNCTION = re.compile(r"(read|write)_\w+")  # such as read_table and write_text
_SEEDING_WORDS = {"seed", "manual_seed"}
_RANDOM_WORDS = {*_SEEDING_WORDS, "random", "rand", "randn", "randint", "randperm", "sample"}

# Code that uses these can get at a global without naming it.
_DYNAMIC_FUNCTIONS = {"exec", "eval", "globals"}
_DYNAMIC_AT_TOP_LEVEL = {"vars", "locals"}
_NAMESPACE_WORDS = {"builtins", "__builtins__", "__main__", "__globals__", "f_globals"}
# These change a library's settings, and so what its other functions give.
_SETTERS = ("set_default_dtype", "set_default_tensor_type", "set_option", "set_printoptions", "basicConfig")
# Code that uses these can change something for the whole process.
_PROCESS_WIDE_WORDS = {
    *("setattr", "delattr", "__dict__", "vars", "modules", "patch", "ctypes", "signal", "setrecursionlimit"),
    *("settrace", "setprofile", "set_grad_enabled", *_SETTERS),
}
# These turn numbers into numbers, so `K = np.log(2)` is still a constant.
_NUMBER_FUNCTIONS = {"log", "log2", "log10", "exp", "sqrt", "pow", "abs", "float", "int", "float64", "finfo"}


class State:
    """What is known of the changeable state in one file."""

    def __init__(self, file: CodeFile, channel_of_module: Callable[[str], str | None]) -> None:
        """Prepare to find the state that statements share.

        `channel_of_module` returns the channel that importing a module touches, if any.
        """
        self._file = file
        self._channel_of_module = channel_of_module
        self._statements = [s for s in file.statements if s.code and file.would_run(s)]
        self._is_dynamic = any(map(_may_reach_any_name, self._statements))
        calls = [statement for statement in self._statements if isinstance(statement.node, ast.Expr)]
        self._is_seeded = any(_SEEDING_WORDS & call.names.mentions for call in calls)
        self._star_channels = set[str]()
        for star_import in file.star_imports:
            self._star_channels |= self._channels_of_imports(star_import)
        self._channels = {statement: self._find_channels(statement) for statement in self._statements}
        self._changeable = self._with_dependants(self._find_changeable_names())
        self._rebound = self._with_dependants(filter(self._is_bound_in_two_ways, file.assignments))

    def is_stateful(self, name: str) -> bool:
        """Return whether a name, or anything that it is made from, may change without being bound again."""
        return self._is_dynamic or name in self._changeable

    def depends_on_order(self, name: str) -> bool:
        """Return whether what a name holds could depend on which statements run, and in what order."""
        return self.is_stateful(name) or name in self._rebound

    def bearing_on(self, names: Iterable[str]) -> set[Statement]:
        """Return a run from the top, without the statements that cannot change what these names hold."""
        assignments = self._file.assignments
        reads = set(names)
        todo = list(self._linked(reads))
        for name in reads:
            todo += assignments.get(name, [])
        found = set()
        while todo:
            statement = todo.pop()
            if statement not in found and self._file.would_run(statement) and not statement.forbidden_use:
                found.add(statement)
                for name in statement.names.reads - reads:
                    reads.add(name)
                    todo += assignments.get(name, [])
        return found

    def _linked(self, names: Iterable[str]) -> set[Statement]:
        """Return every statement that could change what these names hold."""
        if self._is_dynamic:
            return set(self._statements)
        seen = self._changeable.intersection(names)
        todo = list(seen)
        found = set()
        while todo:
            for statement in self._sharers.get(todo.pop(), []):
                if statement not in found:
                    found.add(statement)
                    new = self._shared_state(statement) - seen
                    todo += new
                    seen |= new
        return found

    def may_disturb(self, statement: Statement) -> bool:
        """Return whether running a statement, or what it defines, could affect code that does not use it."""
        names = statement.names
        may_change_a_library = names.sets_attribute or not _PROCESS_WIDE_WORDS.isdisjoint(names.mentions)
        return may_change_a_library or _may_reach_any_name(statement) or bool(self._shared_state(statement))

    def _shared_state(self, statement: Statement) -> set[str]:
        """Return the changeable names and the channels that a statement uses."""
        names = statement.names
        used = names.binds | names.reads | names.binds_later
        return (used & self._changeable) | self._channels.get(statement, set())

    @cached_property
    def _sharers(self) -> dict[str, list[Statement]]:
        """Return the statements that use each changeable name or channel."""
        sharers = defaultdict(list)
        for statement in self._statements:
            for name in self._shared_state(statement):
                sharers[name].append(statement)
        return sharers

    def _find_channels(self, statement: Statement) -> set[str]:
        """Return the channels that a statement may use."""
        mentions = statement.names.mentions
        channels = {_CHANNEL_OF_WORD[word] for word in mentions & _CHANNEL_OF_WORD.keys()}
        channels |= self._channels_of_imports(statement)
        if any(map(_FILE_FUNCTION.fullmatch, mentions)):
            channels.add(FILES)
        if self._star_channels and self._reads_an_unbound_name(statement):
            channels |= self._star_channels
        # A graded function is left out, since each of its calls is seeded afresh.
        if self._is_seeded and mentions & _RANDOM_WORDS and not self._is_graded_function(statement):
            channels.add(_RANDOM)
        return channels

    def _channels_of_imports(self, statement: Statement) -> set[str]:
        return set(filter(None, map(self._channel_of_module, statement.names.imports)))

    def _reads_an_unbound_name(self, statement: Statement) -> bool:
        """Return whether a statement reads a name that could only come from a star import."""
        bound = self._file.assignments
        return any(name not in bound and not hasattr(builtins, name) for name in statement.names.reads)

    def _is_graded_function(self, statement: Statement) -> bool:
        graded = self._file.graded
        return any(graded[name].has_parameters for name in statement.names.binds & graded.keys())

    def _find_changeable_names(self) -> set[str]:
        """Return the names that hold something changeable themselves, leaving aside what they are made from."""
        changeable = set()
        for statement in self._statements:
            names = statement.names
            if self._channels[statement] or names.binds_later or not self._is_constant(statement.node):
                changeable |= names.binds
            changeable |= names.binds_later | _patched_names(statement)
        return changeable

    def _is_constant(self, node: ast.stmt | None) -> bool:
        """Return whether what a statement binds can never change, as long as the names that it reads do not."""
        match node:
            case ast.Import() | ast.ImportFrom():
                return True
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                return _is_constant_value(value)
            case ast.FunctionDef(args=arguments, decorator_list=decorators):
                return all(map(self._is_from_a_library, decorators)) and _has_constant_defaults(arguments)
            case ast.ClassDef(name, body=body) if name in self._file.classes:
                members = [inner for inner in body if not isinstance(inner, ast.Expr | ast.Pass)]
                return all(map(self._is_constant, members))
        return False

    def _is_from_a_library(self, decorator: ast.expr) -> bool:
        """Return whether a decorator is imported or built in. One of the student's own may keep state."""
        if isinstance(decorator, ast.Call):
            decorator = decorator.func
        return all(
            statement.imported_name for statement in self._file.assignments.get(root_name(decorator), [])
        )

    def _is_bound_in_two_ways(self, name: str) -> bool:
        """Return whether different statements bind a name. A repeated import or a copied cell is no difference."""
        assignments = self._file.assignments[name]
        if len(assignments) < 2:
            return False
        return len({s.imported_name or s.text for s in assignments if self._file.would_run(s)}) > 1

    def _with_dependants(self, names: Iterable[str]) -> set[str]:
        """Return these names, and all the names that are made from them."""
        found = set(names)
        todo = list(found)
        while todo:
            for reader in self._file.readers.get(todo.pop(), []):
                new = reader.names.binds - found
                todo += new
                found |= new
        return found


def _is_constant_value(node: ast.expr | None) -> bool:
    """Return whether an expression makes something unchangeable, if the names in it hold such things."""
    match node:
        case None | ast.Constant() | ast.Name():
            return True
        case ast.Attribute(inner) | ast.UnaryOp(_, inner):
            return _is_constant_value(inner)
        case ast.BinOp(left, _, right):
            return _is_constant_value(left) and _is_constant_value(right)
        case ast.Tuple(items):
            return all(map(_is_constant_value, items))
        case ast.Lambda(arguments):
            return _has_constant_defaults(arguments)
        case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee), items, []):
            return callee in _NUMBER_FUNCTIONS and all(map(_is_constant_value, items))
    return False


def _has_constant_defaults(arguments: ast.arguments) -> bool:
    return all(map(_is_constant_value, [*arguments.defaults, *arguments.kw_defaults]))


def _may_reach_any_name(statement: Statement) -> bool:
    """Return whether a statement could read or bind globals that it does not name, as `exec` can."""
    names = statement.names
    if _DYNAMIC_FUNCTIONS & names.reads or _DYNAMIC_AT_TOP_LEVEL & names.reads_now:
        return True
    finds_own_module = {"modules", "__name__"} <= names.mentions  # sys.modules[__name__]
    return finds_own_module or not _NAMESPACE_WORDS.isdisjoint(names.mentions)


def _patched_names(statement: Statement) -> set[str]:
    """Return the globals whose attributes or settings a statement sets. That makes even a library changeable."""
    names = statement.names
    may_set = names.sets_attribute or not names.mentions.isdisjoint(
        ("setattr", "vars", "__dict__", *_SETTERS)
    )
    if statement.node is None or not may_set:
        return set()
    found = set()
    for node in ast.walk(statement.node):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Attribute(attr="__dict__"):
                found.add(root_name(node))
            case ast.Attribute(attr=name) if name in _SETTERS:
                found.add(root_name(node))
            case ast.Call(ast.Name("setattr" | "vars"), [target, *_]):
                found.add(root_name(target))
    return found & names.reads
