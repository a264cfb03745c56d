"""Finds berth's public names in a parsed program, and the declarations that its files refer to."""

import collections
import re

import libclang as kinds

CLASSES = (kinds.STRUCT, kinds.UNION, kinds.CLASS, kinds.CLASS_TEMPLATE, kinds.PARTIAL_SPECIALIZATION)
FUNCTIONS = (kinds.FUNCTION, kinds.METHOD, kinds.CONVERSION, kinds.FUNCTION_TEMPLATE, kinds.CONSTRUCTOR)
NAMED = CLASSES + FUNCTIONS + (
    kinds.UNEXPOSED_DECL, kinds.ENUM, kinds.FIELD, kinds.ENUMERATOR, kinds.VARIABLE, kinds.TYPEDEF,
    kinds.TYPE_ALIAS, kinds.ALIAS_TEMPLATE, kinds.CONCEPT, kinds.NAMESPACE_ALIAS, kinds.USING_DECLARATION)

# Of the plug-in ABI, C++ programs spell only these. A frozen copy of its header holds the rest.
GLOBALS = ("berth_plugin", "berth_plugin_table")

# Types of berth::detail that programs are handed: their names in the list, and members left out.
HANDED_OUT = {
    "atomic": ("ir::atomic_kind", ()),
    "reduction": ("ir::reduction_kind", ()),
    "list": ("ir::list", ("list", "assign", "scratch", "value_type")),
    "accessor": ("(kernel argument)", ("accessor", "context", "size_type")),
    "item": ("(kernel item)", ("item", "context", "rank")),
    "member": ("(kernel item)", ("member", "context", "rank", "row_type", "column_type")),
    "group_context": ("(kernel group)", ("group_context",)),
}
for sort in ("unary", "binary", "select", "axis", "layer_norm", "gather"):
    HANDED_OUT[sort + "_function"] = (f"(ops {sort} function)", ())


class Names:
    """`places` maps each public name to the files and offsets of its declarations."""

    def __init__(self, clang, root):
        self.clang = clang
        self.places = collections.defaultdict(set)
        for cursor in clang.children(root):
            if cursor.kind == kinds.NAMESPACE and clang.spelling(cursor) == "berth":
                self.add_members(cursor, "")
            elif cursor.kind in (kinds.LINKAGE, kinds.UNEXPOSED_DECL):
                for inner in clang.children(cursor):
                    if clang.spelling(inner) in GLOBALS:
                        self.note("::" + clang.spelling(inner), inner)

    def note(self, name, cursor):
        file, _, offset = self.clang.place(cursor)
        self.places[name].add((file, offset))

    def name_of(self, cursor):
        name = self.clang.spelling(cursor)
        if cursor.kind == kinds.CONVERSION or self.clang.getTemplateCursorKind(cursor) == kinds.CONVERSION:
            return "(conversion)"
        return name if name.startswith("operator") else re.sub("<.*", "", name)

    def add_members(self, scope, prefix, omitted=()):
        for cursor in self.clang.children(scope):
            if self.clang.getCXXAccessSpecifier(cursor) in kinds.PRIVATE_OR_PROTECTED:
                if cursor.kind != kinds.FRIEND:
                    continue
            if cursor.kind == kinds.NAMESPACE:
                self.add_namespace(cursor, prefix)
            elif cursor.kind == kinds.BASE:
                self.add_base(cursor, prefix, omitted)
            elif cursor.kind == kinds.FRIEND:
                self.add_friend(cursor, prefix)
            elif cursor.kind not in NAMED or self.name_of(cursor) in omitted:
                continue
            elif scope.kind != kinds.NAMESPACE:
                self.add(cursor, prefix)
            elif not self.is_hidden(cursor):
                # A member may be defined outside its class.
                owner = self.clang.getCursorSemanticParent(cursor)
                self.add(cursor, prefix + (self.name_of(owner) + "::" if owner.kind in CLASSES else ""))

    def add_namespace(self, cursor, prefix):
        name = self.clang.spelling(cursor)
        if self.clang.Cursor_isInlineNamespace(cursor):
            self.add_members(cursor, prefix)
        elif name != "detail":
            self.add_members(cursor, f"{prefix}{name}::")
        elif not prefix:
            for inner in self.clang.children(cursor):
                if inner.kind in CLASSES + (kinds.ENUM,) and self.name_of(inner) in HANDED_OUT:
                    shown, omitted = HANDED_OUT[self.name_of(inner)]
                    self.add_members(inner, shown + "::", omitted)

    def add_base(self, cursor, prefix, omitted):
        references = [child for child in self.clang.children(cursor)
                      if child.kind in (kinds.TYPE_REF, kinds.TEMPLATE_REF)]
        base = self.clang.getCursorDefinition(self.clang.getCursorReferenced(references[0]))
        if base.kind in CLASSES and self.is_hidden(base):
            self.add_members(base, prefix, omitted + (self.name_of(base),))

    def add_friend(self, cursor, prefix):
        """Operators and swap, which programs find by their arguments. Any other has its own name."""
        for inner in self.clang.children(cursor):
            if inner.kind in FUNCTIONS and re.match(r"operator\W|swap$", self.name_of(inner)):
                self.add(inner, prefix)

    def is_hidden(self, cursor):
        while self.clang.isDeclaration(cursor.kind):
            if cursor.kind == kinds.NAMESPACE and self.clang.spelling(cursor) == "detail":
                return True
            cursor = self.clang.getCursorSemanticParent(cursor)
        return False

    def is_own_constructor(self, cursor):
        """It is not defaulted, and a program can make its first argument."""
        signature = self.clang.text(self.clang.getCursorDisplayName(cursor))
        is_internal = re.search(r"\((const )?(berth::)?detail::", signature)
        return not is_internal and not self.clang.CXXMethod_isDefaulted(cursor)

    def add(self, cursor, prefix):
        name = self.name_of(cursor)
        if cursor.kind == kinds.ENUM and self.clang.Cursor_isAnonymous(cursor):
            return self.add_members(cursor, prefix)
        if name in ("", "operator=") or self.clang.getCursorAvailability(cursor) == kinds.DELETED:
            return None
        if cursor.kind == kinds.CONSTRUCTOR and not self.is_own_constructor(cursor):
            return None
        self.note(prefix + name, cursor)
        # What a built-in specialization of a trait has is for the library to call.
        if cursor.kind in CLASSES + (kinds.ENUM,) and not name.endswith("_traits"):
            self.add_members(cursor, f"{prefix}{name}::")
        return None


def references(clang, root, files):
    """For each of these files, the places of the declarations that it refers to."""
    found = {file: set() for file in files}
    for top in clang.children(root):
        places = found.get(clang.place(top)[0]) if top.kind == kinds.NAMESPACE else None
        for cursor in [] if places is None else clang.children(top, recursive=True):
            target = clang.getCursorReferenced(cursor)
            if target.kind == kinds.OVERLOADED_REF:
                target = clang.getOverloadedDecl(target, 0)
            for each in (target, clang.getSpecializedCursorTemplate(target)):
                if not clang.Cursor_isNull(each):
                    file, _, offset = clang.place(each)
                    places.add((file, offset))
    return found
