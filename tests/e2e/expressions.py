"""Generates Terraform expressions that mix types, nulls, sets and unknown variables."""

import json
import random
import re

# Terraform is given these. driftwire is not, so to it they are unknown and may be null.
OUTSIDE = {
    "on": ("bool", True),
    "off": ("bool", False),
    "word": ("string", "b"),
    "three": ("number", 3),
    "nothing": ("string", None),
    "words": ("list(string)", ["b", "a", "b"]),
    "no_words": ("list(string)", []),
    "members": ("set(string)", ["c", "a"]),
    "labels": ("map(string)", {"a": "1", "c": "x"}),
    "loose_word": ("any", "1"),
    "loose_list": ("any", [1, "a"]),
    "loose_map": ("any", {"a": 1, "b": None}),
}

# The forms of each sort of expression. A capital letter in angle brackets is a smaller expression:
# a string, number, boolean, list, map, or anything.
LEAVES = {
    "S": r""""" ; "a" ; "b" ; "10" ; "9" ; "1" ; "true" ; "A b-c" ; " x " ; "a,b,,c" ; "é"
        ; "e\u0301"
        ; "<&>" ; "a\nb" ; "01" ; "$${a}" ; "1.50" ; var.word ; var.nothing ; var.loose_word
        ; tostring(null)""",
    "N": "0 ; 1 ; 2 ; 3 ; 10 ; -1 ; 1.5 ; 0.1 ; 1e3 ; 1.0 ; 123456789012 ; 12345678901234567890"
    " ; var.three ; tonumber(null)",
    "B": "true ; false ; true ; false ; var.on ; var.off",
    "L": """[] ; [1] ; ["b", "a"] ; [10, 9, 10] ; [1, "a"] ; ["a", null, ""] ; [true, false]
        ; [[1], [2, 3]] ; [{ a = 2 }, { a = 10 }] ; var.words ; var.no_words ; var.members
        ; var.loose_list ; tolist([]) ; toset([10, 9]) ; toset(["b", "a"]) ; tolist(["b", "a"])""",
    "M": """{} ; { a = 1 } ; { a = "x", b = true } ; { b = 1, a = null } ; { a = [1], b = [] }
        ; { a = 1, a = 2 } ; var.labels ; var.loose_map ; tomap({ a = 1, b = 2 })""",
}
FORMS = {
    "S": r""""${<A>}" ; "${<S>}-${<N>}" ; " ${~ <S> ~} x" ; "%{ if <B> }a%{ else }${<S>}%{ endif }"
        ; "%{ for k, v in <L> ~} ${k}=${v}, %{ endfor }" ; tostring(<A>) ; jsonencode(<A>)
        ; jsonencode(<M>) ; join(<S>, <L>) ; lower(<S>) ; upper(<S>) ; title(<S>) ; trimspace(<S>)
        ; trim(<S>, <S>) ; trimprefix(<S>, <S>) ; trimsuffix(<S>, <S>) ; chomp(<S>)
        ; substr(<S>, <N>, <N>) ; replace(<S>, <S>, <S>) ; replace(<S>, "/[^a-z]*/", <S>)
        ; replace(<S>, "/(\\w)(\\W)/", "$2$1") ; regex("[a-z]+", <S>) ; format("%s/%v", <A>, <A>)
        ; format("%d%%%03d", <N>, <N>) ; format("%s", <L>...) ; coalesce(<S>, <A>)
        ; base64encode(<S>) ; cidrsubnet("10.1.0.0/16", <N>, <N>) ; (<B> ? <S> : <A>)""",
    "N": """(<N> + <N>) ; (<N> - <N> * <N>) ; (<N> / <N>) ; (<N> % <N>) ; (-<N>) ; length(<A>)
        ; length(<L>) ; tonumber(<S>) ; max(<N>, <N>) ; min(<L>...) ; sum(<L>) ; abs(<N>)
        ; ceil(<N>)
        ; floor(<N>) ; index(<L>, <A>) ; (<B> ? <N> : <A>)""",
    "B": """(<A> == <A>) ; (<L> == <L>) ; (<M> != <M>) ; (<S> == <N>) ; (<A> != null) ; (<N> < <N>)
        ; (<N> >= <S>) ; (<B> && <B>) ; (<B> || <B> && <B>) ; !<B> ; can(<A>) ; tobool(<S>)
        ; contains(<L>, <A>) ; contains(<L>, <S>) ; alltrue(<L>) ; anytrue([<B>, <B>])
        ; startswith(<S>, <S>) ; strcontains(<S>, <S>) ; (<B> ? <B> : <A>)""",
    "L": """[<A>, <A>] ; [<S>, <S>] ; [<M>, <M>] ; [<L>, <L>] ; toset(<L>) ; toset(<L>)
        ; tolist(<L>)
        ; concat(<L>, <L>) ; flatten([<L>, <A>]) ; compact(<L>) ; distinct(<L>) ; sort(<L>)
        ; reverse(<L>) ; slice(<L>, <N>, <N>) ; keys(<M>) ; values(<M>) ; split(<S>, <S>)
        ; range(<N>) ; range(<N>, <N>, <N>) ; coalescelist(<L>, <L>) ; setunion(<L>, <L>)
        ; setsubtract(<L>, <L>) ; setintersection(<L>, <L>) ; setproduct(<L>, <L>)
        ; formatlist("%s:%s", <L>, <A>) ; regexall("([a-z])(.)", <S>) ; (<A>)[*] ; (<L>)[*].a
        ; (<L>).*.a ; [for k, v in <L> : k] ; [for v in <M> : v if <B>] ; [for v in <L> : "${v}!"]
        ; [for v in <L> : v if v != <A>] ; (<B> ? <L> : <L>) ; (<B> ? <L> : <L>)
        ; (<B> ? <L> : null)""",
    "M": """{ a = <A>, b = <A> } ; { a = <S> } ; { a = <L> } ; { a = 1, (<S>) = <A> } ; tomap(<M>)
        ; merge(<M>, <M>) ; merge(<M>, <A>) ; merge([<M>, <M>]...) ; zipmap(<L>, <L>)
        ; { for k, v in <M> : k => v if <B> } ; { for v in <L> : v => <A> }
        ; { for k, v in <L> : v => k... } ; (<B> ? <M> : <M>) ; (<B> ? <M> : <M>)""",
    "A": """<S> ; <S> ; <N> ; <N> ; <B> ; <L> ; <M> ; null ; try(<A>, <A>) ; (<L>)[<N>] ; (<L>).0
        ; (<M>)[<S>] ; (<M>).a ; lookup(<M>, "a", <A>) ; lookup(<M>, <S>, <S>) ; element(<L>, <N>)
        ; one(<L>) ; coalesce(<A>, <A>) ; jsondecode(jsonencode(<A>)) ; (<B> ? <A> : <A>)""",
}

# Type constraints, each with the sort of expression that is likely to fit it.
CONSTRAINTS = {
    "string": "<A>",
    "list(string)": "<L>",
    "list(any)": "<L>",
    "set(number)": "<L>",
    "set(any)": "<L>",
    "map(any)": "<M>",
    "map(string)": "<M>",
    "object({ a = any })": "<M>",
    'object({ a = optional(string, "d"), b = optional(bool) })': "<M>",
    "list(object({ a = optional(any) }))": "[<M>, <M>]",
    "set(object({ a = optional(number, 7), b = optional(string) }))": "[<M>, <M>, <M>]",
    "map(object({ a = optional(list(string), []) }))": "{ x = <M>, y = <M> }",
    "object({ z = optional(object({ a = optional(number, 1) }), {}) })": "{ z = <A> }",
}


def choices(forms: str) -> list[str]:
    return [form.strip() for form in forms.split(";")]


def expand(rng: random.Random, form: str, depth: int) -> str:
    """Replaces each placeholder in `form` with an expression that nests at most `depth` deep."""

    def replace(placeholder: re.Match[str]) -> str:
        sort = placeholder[1]
        if depth > 0 and rng.random() < 0.8:
            return expand(rng, rng.choice(choices(FORMS[sort])), depth - 1)
        if sort == "A" and rng.random() < 0.1:
            return "null"
        return rng.choice(choices(LEAVES[rng.choice("SNBLM") if sort == "A" else sort]))

    return re.sub(r"<([SNBLMA])>", replace, form)


def expression(rng: random.Random) -> str:
    return expand(rng, rng.choice(choices(FORMS[rng.choice("SNBLMA")])), rng.randrange(3))


def variables() -> tuple[str, str]:
    """The declarations of the outside variables, and a `.tfvars.json` with their values."""
    declared = "".join(
        f'variable "{name}" {{ type = {kind} }}\n' for name, (kind, _) in OUTSIDE.items()
    )
    return declared, json.dumps({name: value for name, (_, value) in OUTSIDE.items()})
