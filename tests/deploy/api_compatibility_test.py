"""proto/pith/v1 against the released descriptor set, by buf's strictest rules.

docs/development.md says how to renew that set.
"""

import copy
from importlib import resources

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

from tests.support.paths import ROOT

RELEASED = FileDescriptorSet.FromString((ROOT / "proto" / "released.binpb").read_bytes())


def promises(descriptors):
    """Everything that generated code, the binary form or the JSON form relies on."""

    def of_scope(path, messages, enums):
        for enum in enums:
            yield from ((path, enum.name, value.name, value.number) for value in enum.value)
        for message in messages:
            name = f"{path}.{message.name}"
            yield (name,)
            for f in message.field:
                oneof = message.oneof_decl[f.oneof_index].name if f.HasField("oneof_index") else ""
                yield name, f.name, f.number, f.type, f.type_name, f.label, f.json_name, oneof
            yield from of_scope(name, message.nested_type, message.enum_type)

    found = set()
    for file in descriptors.file:
        path = f"{file.name}:{file.package}"
        found |= {(path, file.options.SerializeToString())}
        found |= set(of_scope(path, file.message_type, file.enum_type))
        found |= {
            (
                path,
                s.name,
                m.name,
                m.input_type,
                m.output_type,
                m.client_streaming,
                m.server_streaming,
            )
            for s in file.service
            for m in s.method
        }
    return found


def test_nothing_that_was_released_has_gone_or_changed(tmp_path):
    arguments = [f"-I{ROOT / 'proto'}", f"-I{resources.files('grpc_tools') / '_proto'}"]
    arguments += [f"-o{tmp_path / 'now'}", *map(str, ROOT.glob("proto/pith/v1/*.proto"))]
    assert protoc.main(["protoc", *arguments]) == 0
    now = FileDescriptorSet.FromString((tmp_path / "now").read_bytes())
    assert promises(RELEASED) - promises(now) == set()


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.message_type[0].field.pop(),
        lambda file: setattr(file.message_type[0].field[0], "number", 99),
        lambda file: setattr(file.message_type[0].field[0], "name", "renamed"),
        lambda file: setattr(
            file.message_type[0].field[0], "type", FieldDescriptorProto.TYPE_BYTES
        ),
        lambda file: file.message_type[0].field[0].ClearField("oneof_index"),
        lambda file: file.enum_type[0].value.pop(),
        lambda file: file.service[0].method.pop(),
        lambda file: setattr(file.service[0].method[0], "server_streaming", True),
        lambda file: setattr(file, "package", "pith.v2"),
    ],
)
def test_the_check_sees_each_kind_of_break_and_allows_additions(change):
    changed = copy.deepcopy(RELEASED)
    [file] = [file for file in changed.file if file.name.endswith("explain.proto")]
    file.message_type[0].field.add(name="added", number=98)
    assert promises(RELEASED) < promises(changed)
    file.message_type[0].field.pop()
    change(file)
    assert promises(RELEASED) - promises(changed)
