"""The runtimes of gfortran (since release 8) and flang, by patterns of their names.

An `array` is given by gfortran's descriptor, and a `box` by flang's, which is the standard's `CFI_cdesc_t`.
"""

import re


def _rows(prefix: str, rows: dict[str, str]) -> dict[str, str]:
    """In the effects, `$2` stands for that argument as a pointer, and `#2` as a length."""
    return {
        f"{prefix}(?:{names})$": re.sub(r"\$(\d)", r"argument[\1]", re.sub(r"#(\d)", r"(size_t)$\1", effects))
        for names, effects in rows.items()
    }


_KIND = r"_[ilrcs]\d+"
_REDUCTIONS = "sum|product|m(?:ax|in)val|m(?:ax|in)loc[01]_\\d+|iall|iany|iparity"
_TRANSFORMS = "writes_array($0); reads_array($1)"
_GFORTRAN = {
    "st_write": "writes_internal_unit($0)",
    "st_read": "reads_internal_unit($0)",
    "transfer_(?:integer|real|real128|logical)_write": "reads($1, (int)#2)",
    "transfer_(?:integer|real|real128|logical)": "writes($1, (int)#2)",
    "transfer_complex(?:128)?_write": "reads($1, 2 * (int)#2)",
    "transfer_complex(?:128)?": "writes($1, 2 * (int)#2)",
    "transfer_character_write": "reads($1, #2)",
    "transfer_character": "writes($1, #2)",
    "transfer_array_write": "reads_array($1)",
    "transfer_array": "writes_array($1)",
    "compare_string|string_(?:index|scan|verify)": "reads($1, #0); reads($3, #2)",
    "concat_string": "writes($1, #0); reads($3, #2); reads(REGISTER_ARGUMENTS > 5 ? $5 : NULL, #4)",
    "string_len_trim": "reads($1, #0)",
    "string_trim": "reads($3, #2)",
    "select_string": "reads($2, #3)",
    "adjust[lr]": "writes($0, #1); reads($2, #1)",
    f"s?(?:{_REDUCTIONS}){_KIND}|(?:all|any|count_\\d+|norm2|parity)_[lr]\\d*": _TRANSFORMS,
    f"s?findloc[01]{_KIND}": _TRANSFORMS,
    r"(?:reshape|spread|cshift[01]|eoshift[0-3])(?:_[rc]?\d+)*|pack_s": _TRANSFORMS,
    f"matmul{_KIND}|pack|unpack[01]|mm(?:ax|in)loc0_\\d+{_KIND}": f"{_TRANSFORMS}; reads_array($2)",
    f"m(?:sum|product|m(?:ax|in)val|m(?:ax|in)loc1_\\d+){_KIND}": f"{_TRANSFORMS}; reads_array($3)",
    "internal_pack": "reads_if_scattered($0)",
    "internal_unpack|arandom_r\\d+": "writes_array($0)",
    "random_r4|cpu_time_4": "writes($0, 4)",
    "random_r8|cpu_time_8": "writes($0, 8)",
    "system_clock_4": "writes($0, 4); writes($1, 4); writes($2, 4)",
    "system_clock_8": "writes($0, 8); writes($1, 8); writes($2, 8)",
    r"st_(?:\w+_done|open|close|flush|rewind|backspace|endfile)|flush_i\d|set_\w+|(?:error_)?stop_\w+"
    r"|(?:runtime|os)_error\w*|pow_\w+|size[01]|associated|iargc|selected_\w+"
    "|is_contiguous0|abort": "",
    "rand": "draws(rand)",
    "irand": "draws(irand)",
}

_TYPE = r"(?:Integer|Unsigned|Real|Complex|Logical|Character)?_?\d*"
_FLANG = {
    "ioBeginInternal(?:List|Formatted)Output": "writes($0, #1)",
    "ioBeginInternal(?:List|Formatted)Input": "reads($0, #1)",
    "ioBeginInternalArray(?:List|Formatted)Output": "writes_box($0)",
    "ioBeginInternalArray(?:List|Formatted)Input": "reads_box($0)",
    "ioOutputDescriptor": "reads_box($1)",
    "ioInputDescriptor": "writes_box($1)",
    "ioOutputAscii": "reads($1, #2)",
    "ioInputAscii": "writes($1, #2)",
    "ioInputInteger": "writes($1, (int)#2)",
    "ioInputLogical": "writes($1, 1)",
    "ioInputReal32": "writes($1, 4)",
    "ioInputReal64|ioInputComplex32": "writes($1, 8)",
    "ioInputComplex64": "writes($1, 16)",
    "Assign\\w*": "writes_or_allocates_box($0); reads_box($1)",
    "CopyOutAssign|ShallowCopyDirect": "writes_box($0); reads_box($1)",
    f"(?:Sum|Product|M(?:ax|in)val|IAll|IAny|IParity|Norm2){_TYPE}(?<=\\d)": "reads_box($0)",
    "All|Any|Count|Parity": "reads_box($0)",
    f"Cpp(?:Sum|Product){_TYPE}|\\w+Dim|(?:M(?:ax|in)|Find)loc{_TYPE}|M(?:ax|in)valCharacter|CopyInAssign"
    "|ShallowCopy|Transpose|Reshape|(?:C|Eo)shift(?:Vector)?|Spread|Transfer(?:Size)?|Trim|Repeat"
    "|Adjust[lr]": "reads_box($1)",
    f"DotProduct{_TYPE}": "reads_box($0); reads_box($1)",
    f"CppDotProduct{_TYPE}|Matmul(?:Transpose)?(?:{_TYPE}){{2}}|Pack|Unpack": "reads_box($1); reads_box($2)",
    "Matmul(?:Transpose)?Direct\\w+": "writes_box($0); reads_box($1); reads_box($2)",
    "CharacterCompareScalar1": "reads($0, #2); reads($1, #3)",
    "(?:Index|Scan|Verify)1": "reads($0, #1); reads($2, #3)",
    "LenTrim1": "reads($0, #1)",
    "RandomNumber": "writes_box($0); draws(random_number)",
    "(?:Allocatable|Pointer)(?:Allocate|Deallocate)\\w*|PointerAssociate\\w*": "writes($0, sizeof(void *))",
    "(?:Allocatable|Pointer)(?:Allocate|Deallocate)": "uses_heap()",
    r"io(?:Begin(?!Internal)\w+|Set\w+|EnableHandlers|EndIoStatement|Output(?:Integer|Real|Complex|Logical)\d*)"
    r"|(?:Allocatable|Pointer)(?:SetBounds|Init\w+|Nullify\w+|IsAssociated\w*|ApplyMold)|Stop\w+|Program\w+"
    r"|ReportFatalUserError|Is\w+|Size|[LU]bound|CpuTime|SystemClock\w+|ArgumentCount|Selected\w+"
    r"|(?:Mod|Modulo|Exponent|Fraction|Nearest|Scale|Spacing|RRSpacing|SetExponent|[FU]?Pow)\w+"
    "|Abort|Exit": "",
}

PATTERNS = _rows("_gfortran_", _GFORTRAN) | _rows("_FortranA", _FLANG)
