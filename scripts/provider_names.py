"""Prints src/doctor/rules/provider_names.txt: the provider's resource types and arguments."""

from schema import arguments, provider_schema


def main() -> None:
    schemas = provider_schema()
    paths = {path for schema in schemas.values() for path, _, _ in arguments(schema["block"])}
    print(*sorted(schemas), sep="\n")
    print()
    print(*sorted(path for path in paths if "." not in path), sep="\n")


if __name__ == "__main__":
    main()
