"""Takes a C++ kernel's name apart."""

import re

import pycxxfilt

_BRACKET = re.compile(r"([<>()])")


def demangled(name: str) -> str:
    """Profilers leave a name mangled if it is too long or too new for their own demangler."""
    try:
        return (pycxxfilt.demangle(name) or name) if name.startswith("_Z") else name
    except ValueError:
        return name


def _outside_templates(name: str) -> tuple[str, str]:
    """What stands before the parameters: whole, and without template arguments."""
    whole, bare, templates, parentheses = [], [], 0, 0
    for part in _BRACKET.split(name.replace("(anonymous namespace)", "")):
        if part == "(" and not templates:
            break
        whole.append(part)
        # Within parentheses, < and > compare: enable_if<(N > 0)>.
        parentheses += (part == "(") - (part == ")")
        templates += ((part == "<") - (part == ">")) * (not parentheses)
        bare += [part] * (not templates and part != ">")
    return "".join(whole), "".join(bare)


def short_name(full_name: str) -> str:
    """Without result type, namespaces, template arguments and parameters."""
    return _outside_templates(full_name)[1].removeprefix("void ").split("::")[-1].strip() or full_name


def without_parameters(full_name: str) -> str:
    """What tells a kernel's kind. The template arguments of PyTorch's own hold a functor, which may have any word."""
    if "at::native" in full_name or "enable_if" in full_name:
        whole, bare = _outside_templates(full_name)
        if "at::native" in bare and "<unnamed>" not in whole:
            return bare
        if "enable_if" in bare:
            return whole
    return full_name.replace("(anonymous namespace)", "").partition("(")[0]
