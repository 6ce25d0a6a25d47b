"""The JSON of user data in a backup, whose keys are part of format 1."""

import json

import pytest

from graphstore.cypher.user_data import LinkRecord, NodeRecord, UserData

NODE = {"kind": "Word", "key": ["cat"], "labels": ["Pet"], "properties": {"legs": 4}}
LINK = {"start": 0, "type": "LIKES", "end": 0, "is_ours": False, "properties": {}}


def test_format_1_json_round_trips():
    stored = {"nodes": [NODE], "links": [LINK]}
    user_data = UserData.from_json(json.dumps(stored).encode())
    assert user_data.nodes == [NodeRecord("Word", ["cat"], ["Pet"], {"legs": 4})]
    assert user_data.links == [LinkRecord(0, "LIKES", 0, False, {})]
    assert json.loads(user_data.to_json()) == stored


@pytest.mark.parametrize("missing_key", [*NODE, "start", "type", "end", "is_ours"])
def test_record_with_missing_key_is_rejected(missing_key):
    node, link = ({k: v for k, v in record.items() if k != missing_key} for record in (NODE, LINK))
    with pytest.raises(KeyError, match=missing_key):
        UserData.from_json(json.dumps({"nodes": [node], "links": [link]}).encode())
