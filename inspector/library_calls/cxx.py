"""The parts of libstdc++ and libc++ that lie in the library, by patterns for their mangled names.

A name has the effects of all the patterns that match its start. `argument[0]` is `this`, unless the result
is returned in memory: then `argument[0]` is its address.
"""

import re

_STD = r"(?:St7__cxx11|St3__1|St)"
_OF_CHARACTERS = r"I[cw](?:St|NS_)11char_traitsI[cw]EE?(?:SaI[cw]E|NS_9allocatorI[cw]EE)?E"
_STRING = rf"(?:St7__cxx11|St3__1)12basic_string{_OF_CHARACTERS}"
_OUTPUT = rf"(?:So|{_STD}13basic_ostream{_OF_CHARACTERS})"
_INPUT = rf"(?:Si|{_STD}13basic_istream{_OF_CHARACTERS})"
_STRING_STREAM = rf"{_STD}\d+basic_[io]?stringstream{_OF_CHARACTERS}"
_FILE_STREAM = rf"{_STD}\d+basic_[io]?fstream{_OF_CHARACTERS}"
_IOS = rf"(?:{_STD}9basic_ios{_OF_CHARACTERS}|{_STD}8ios_base)"
_BUFFER = rf"{_STD}\d+basic_(?:string|file)buf{_OF_CHARACTERS}"
_LIST_NODE = "_ZNSt8__detail15_List_node_base"

_AN_ITERATOR = r"(?:N9__gnu_cxx17__normal_iterator|NS_11__wrap_iter)"
_CHANGE = r"(?:aS|pL|\d+(?:_M_)?(?:append|assign|replace(?:_aux|_cold)?)|\d+__(?:assign|grow|erase)_\w+?)"
_SEARCH = r"\d+(?:compare|copy|r?find(?:_(?:first|last)(?:_not)?_of)?)"
_TAKES_TEXT = rf"_ZNK?{_STRING}(?:C[12]|6__init|{_CHANGE}|7compare)E"
_STRINGS = {
    rf"_ZN{_STRING}(?:{_CHANGE}[EI]|D[12]E)": "changes_string(argument[0])",
    rf"_ZN{_STRING}\d+(?:_M_(?:mutate|erase|dispose|set_length)|clear|push_back|pop_back|resize|reserve)E": (
        "changes_string(argument[0])"
    ),
    rf"_ZN{_STRING}(?:5erase|6insert)E(?!{_AN_ITERATOR})": "changes_string(argument[0])",
    rf"_ZN{_STRING}(?:5erase|6insert)E{_AN_ITERATOR}": "changes_string(argument[AFTER_SMALL_RESULT])",
    rf"_ZN{_STRING}4swapE": "changes_string(argument[0]); changes_string(argument[1])",
    rf"_ZNK?{_STRING}(?:ix|\d+(?:at|size|length|capacity|empty|data|c_str|front|back|_M_data))E[mv]$": (
        "reads(argument[0], 1)"  # not its characters, which other threads may be changing
    ),
    rf"_ZNK?{_STRING}(?:\dc?(?:begin|end)E|cv)": "reads(argument[AFTER_SMALL_RESULT], 1)",
    rf"_ZNK{_STRING}{_SEARCH}E": "reads(argument[0], 1)",  # it may look at only a part
    rf"_ZNK{_STRING}7compareERKS": "reads_string(argument[0])",
    rf"_ZNK?{_STRING}(?:6substr|\dc?r(?:begin|end))E": "reads(argument[1], 1)",
    rf"{_TAKES_TEXT}RKS[45]_$": "reads_string(argument[1])",
    rf"{_TAKES_TEXT}OS[45]_$": "changes_string(argument[1])",
    rf"{_TAKES_TEXT}PKc$": "reads(argument[1], whole(argument[1]))",
    rf"{_TAKES_TEXT}PKcm$": "reads(argument[1], (size_t)argument[2])",
    rf"_ZN{_STRING}(?:10_M_|7)replaceEmmPKcm": "reads(argument[3], (size_t)argument[4])",
    # The rest serve these, or make a new string.
    rf"_ZNK?{_STRING}(?:C[12]|\d+(?:_[MS]_|__init|_Alloc_hider|get_allocator|max_size))": "",
}

_SIZES = {"bcah": 1, "st": 2, "ijf": 4, "lmxyd": 8, "e": 16}  # by the types' codes in a mangled name
_STREAMS = {
    rf"_ZN{_OUTPUT}(?:ls|9_M_insert|3put|5write|5flush|5seekp)": "changes_stream(argument[0])",
    rf"_ZN{_INPUT}(?:rs|10_M_extract|3get|7getline|4read|6ignore|4peek|5unget|7putback|5seekg)": (
        "changes_stream(argument[0])"
    ),
    rf"_ZN(?:{_OUTPUT}|{_INPUT})6sentryC": "changes_stream(argument[1])",
    r"_ZSt(?:ls|rs|16__ostream_insert|4endl|4ends|5flush|2ws|7getline)I": "changes_stream(argument[0])",
    rf"_ZSt16__ostream_insertIc|_ZN{_OUTPUT}5writeEPKc": "reads(argument[1], (size_t)argument[2])",
    r"_ZStlsI.*_PKc$": "reads(argument[1], whole(argument[1]))",
    r"_ZStlsI.*RKNSt7__cxx1112basic_string": "reads_string(argument[1])",
    r"_ZSt(?:rs|7getline)I.*RNSt7__cxx1112basic_string": "changes_string(argument[1])",
    rf"_ZN{_INPUT}4readEPc": "writes(argument[1], (size_t)argument[2])",
    rf"_ZN{_INPUT}(?:3get|7getline)E[PR]c|_ZStrsI.*RS3_$": "writes(argument[1], 1)",
    **{
        rf"_ZN{_INPUT}(?:rsER[{codes}]$|10_M_extractI[{codes}]E)": f"writes(argument[1], {size})"
        for codes, size in _SIZES.items()
    },
    rf"_ZN(?:{_STRING_STREAM}3str|{_FILE_STREAM}(?:4open|5close))E": "changes_stream(argument[0])",
    rf"_ZNKR?{_STRING_STREAM}3strEv": "reads_stream(argument[1])",
    rf"_ZN{_BUFFER}(?:3str|7_M_sync|4open|5close)E": "changes_buffer(argument[0])",
    rf"_ZNKR?{_BUFFER}3strEv": "reads_buffer(argument[1])",
    rf"_ZN{_IOS}(?:5clear|8setstate|4fill|7copyfmt)E": "changes_ios(argument[0])",
    rf"_ZNK{_IOS}(?:cvb|nt|4good|3eof|4fail|3bad|7rdstate)Ev": "reads_ios(argument[0])",
    rf"_ZN{_STD}8ios_base15sync_with_stdioEb": "unsynchronises(!(char)(size_t)argument[0])",
    rf"_ZN(?:S[dio]|{_STD}\d+basic_\w*?(?:stream|buf){_OF_CHARACTERS})(?:6sentry)?[CD][012]E": "",
    rf"_ZNK?{_IOS}|_ZNK?(?:{_OUTPUT}|{_INPUT}|{_FILE_STREAM})(?:5tell[gp]|6gcount|7is_open|5rdbuf)": "",
}

_LINKS = 32  # of a tree's node, with its colour
_CONTAINERS = {
    r"_ZSt18_Rb_tree_(?:in|de)crement": f"reads(argument[0], {_LINKS})",
    r"_ZSt29_Rb_tree_insert_and_rebalance": f"writes(argument[2], {_LINKS}); writes(argument[3], {_LINKS})",
    r"_ZSt28_Rb_tree_rebalance_for_erase": f"writes(argument[0], {_LINKS}); writes(argument[1], {_LINKS})",
    rf"{_LIST_NODE}7_M_hook": "relinks_before(argument[1])",
    rf"{_LIST_NODE}9_M_unhook": "relinks_before(argument[0]); relinks_before(*(void **)argument[0])",
    rf"{_LIST_NODE}11_M_transfer": (
        "relinks_before(argument[0]); relinks_before(argument[1]); relinks_before(argument[2])"
    ),
    rf"{_LIST_NODE}10_M_reverse": "writes(argument[0], 16)",
    rf"{_LIST_NODE}4swap": "writes(argument[0], 16); writes(argument[1], 16)",
    r"_ZSt11_Hash_bytes|_ZNSt3__113__hash_memory": "reads(argument[0], (size_t)argument[1])",
    r"_ZNSt3__16__sortI": "writes(argument[0], argument[1] - argument[0])",
    r"_ZNKSt8__detail20_Prime_rehash_policy|_ZNSt3__112__next_prime": "",
}

# Allocation, exceptions, locales, clocks, and threads with what they wait on.
_WITHOUT_EFFECTS = (
    r"_Z(?:n[aw]|d[al])|_ZNSaI|__dynamic_cast|__once_proxy|_ZSt\d+(?:__throw_|__glibcxx_assert|terminate)",
    rf"_ZN?K?{_STD}\d+(?:\w*?(?:exception|_error|bad_)|out_of_range|invalid_argument|type_info)",
    rf"_ZN?K?{_STD}\d+(?:locale|ctype|use_facet|has_facet|__try_use_facet|chrono|random_device|to_string)",
    rf"_ZN?K?{_STD}\d+(?:_*(?:this_)?thread|\w*?mutex|condition_variable|__(?:future|assoc|atomic|shared|call))",
    rf"_ZN?{_STD}\d+(?:__libcpp_|__throw_|\w+_category)",
)

PATTERNS = _STRINGS | _STREAMS | _CONTAINERS | dict.fromkeys(_WITHOUT_EFFECTS, "")

# libc++ inserts text with inline code, which sets the width and the fill even of a standard stream. That code
# is left without probes, and the sentry that it makes stands for it.
# Likewise libstdc++ fills a shared cache in `narrow`.
INLINE_WITHOUT_EFFECTS = re.compile(
    r"_ZNK?St3__1(?:8ios_base5width|11_FillHelper|18_SentinelValueFill)|_ZNKSt5ctypeIcE6narrowEcc"
)
NEVER_INLINED = re.compile(rf"_ZNSt3__113basic_ostream{_OF_CHARACTERS}6sentryC")
