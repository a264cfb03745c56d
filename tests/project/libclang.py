"""The few calls of libclang that api_scan.py needs, bound with ctypes."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p

# CXCursorKind
UNEXPOSED_DECL, STRUCT, UNION, CLASS, ENUM, FIELD, ENUMERATOR, FUNCTION, VARIABLE = range(1, 10)
TYPEDEF, METHOD, NAMESPACE, LINKAGE, CONSTRUCTOR, DESTRUCTOR, CONVERSION = range(20, 27)
FUNCTION_TEMPLATE, CLASS_TEMPLATE, PARTIAL_SPECIALIZATION, NAMESPACE_ALIAS = range(30, 34)
USING_DIRECTIVE, USING_DECLARATION, TYPE_ALIAS = range(34, 37)
TYPE_REF, BASE, TEMPLATE_REF = range(43, 46)
OVERLOADED_REF = 49
ALIAS_TEMPLATE, FRIEND, CONCEPT = 601, 603, 604

PRIVATE_OR_PROTECTED = (2, 3)
DELETED = 2
ERROR = 3


class String(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("flags", c_uint)]


class Location(ctypes.Structure):
    _fields_ = [("pointers", c_void_p * 2), ("data", c_uint)]


class Type(ctypes.Structure):
    _fields_ = [("kind", c_int), ("data", c_void_p * 2)]


class Cursor(ctypes.Structure):
    _fields_ = [("kind", c_int), ("xdata", c_int), ("data", c_void_p * 3)]


Visitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)

SIGNATURES = {
    "createIndex": (c_void_p, c_int, c_int),
    "parseTranslationUnit": (c_void_p, c_void_p, c_char_p, POINTER(c_char_p), c_int, c_void_p, c_uint, c_uint),
    "getNumDiagnostics": (c_uint, c_void_p),
    "getDiagnostic": (c_void_p, c_void_p, c_uint),
    "getDiagnosticSeverity": (c_int, c_void_p),
    "getTranslationUnitCursor": (Cursor, c_void_p),
    "visitChildren": (c_uint, Cursor, Visitor, c_void_p),
    "getCString": (c_char_p, String),
    "disposeString": (None, String),
    "getCursorSpelling": (String, Cursor),
    "getCursorDisplayName": (String, Cursor),
    "getCursorLocation": (Location, Cursor),
    "getExpansionLocation": (None, Location, POINTER(c_void_p), POINTER(c_uint), c_void_p, POINTER(c_uint)),
    "getFileName": (String, c_void_p),
    "getCursorReferenced": (Cursor, Cursor),
    "getCursorDefinition": (Cursor, Cursor),
    "getCursorSemanticParent": (Cursor, Cursor),
    "getSpecializedCursorTemplate": (Cursor, Cursor),
    "getTemplateCursorKind": (c_int, Cursor),
    "getNumOverloadedDecls": (c_uint, Cursor),
    "getOverloadedDecl": (Cursor, Cursor, c_uint),
    "getCXXAccessSpecifier": (c_int, Cursor),
    "getCursorAvailability": (c_int, Cursor),
    "isDeclaration": (c_uint, c_int),
    "Cursor_isNull": (c_int, Cursor),
    "Cursor_isAnonymous": (c_uint, Cursor),
    "Cursor_isInlineNamespace": (c_uint, Cursor),
    "CXXMethod_isDefaulted": (c_uint, Cursor),
}


class Clang:
    """Each function of SIGNATURES is an attribute, without the prefix clang_."""

    def __init__(self, path):
        library = ctypes.CDLL(path)
        for name, (result, *parameters) in SIGNATURES.items():
            function = getattr(library, "clang_" + name)
            function.restype, function.argtypes = result, parameters
            setattr(self, name, function)

    def parse(self, source, flags):
        """The root cursor, or None if there were errors, which clang has then printed."""
        words = (c_char_p * len(flags))(*(flag.encode() for flag in flags))
        index = self.createIndex(0, 1)
        unit = self.parseTranslationUnit(index, str(source).encode(), words, len(flags), None, 0, 0)
        if not unit:
            return None
        found = (self.getDiagnostic(unit, i) for i in range(self.getNumDiagnostics(unit)))
        if any(self.getDiagnosticSeverity(diagnostic) >= ERROR for diagnostic in found):
            return None
        return self.getTranslationUnitCursor(unit)

    def children(self, cursor, recursive=False):
        found = []

        def visit(child, _parent, _data):
            found.append(Cursor.from_buffer_copy(child))
            return 2 if recursive else 1

        self.visitChildren(cursor, Visitor(visit), None)
        return found

    def text(self, string):
        result = (self.getCString(string) or b"").decode()
        self.disposeString(string)
        return result

    def spelling(self, cursor):
        return self.text(self.getCursorSpelling(cursor))

    def place(self, cursor):
        """The file, line and byte offset of a cursor. An instantiation has those of its template."""
        file, line, offset = c_void_p(), c_uint(), c_uint()
        self.getExpansionLocation(self.getCursorLocation(cursor), byref(file), byref(line), None, byref(offset))
        return self.text(self.getFileName(file)) if file else "", line.value, offset.value
