import grpc
import pytest
from google.oauth2.credentials import Credentials

from medic.cloud.pubsub import Topic
from medic.cloud.pubsub_message import PubSubMessage
from medic.errors import CredentialsError, TemporaryError
from medic.sandbox import Sandbox

HINT = PubSubMessage(b"job-1", {"work": "incident"})


@pytest.fixture
def box():
    with Sandbox() as box:
        yield box


@pytest.fixture
def topic(box):
    return Topic(box.pubsub.work_topic, emulator=box.grpc_address)


@pytest.mark.parametrize("error", ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "INTERNAL"])
def test_a_publish_is_tried_again_after_a_temporary_error(box, topic, error):
    box.faults.inject("Publish", error)
    topic.publish([HINT])
    assert box.pubsub.published == [(box.pubsub.work_topic, *HINT)]


def test_a_refusal_names_the_permission_and_is_not_tried_again(box, topic):
    box.faults.inject("Publish", "PERMISSION_DENIED")
    with pytest.raises(TemporaryError, match=r"medic-work, which needs pubsub\.topics\.publish"):
        topic.publish([HINT])


@pytest.mark.parametrize(
    ("error", "message", "command"),
    [
        ("UNAVAILABLE", "Getting metadata from plugin failed: invalid_grant SECRET", "login"),
        ("PERMISSION_DENIED", "The API requires a quota project. SECRET", "set-quota-project"),
    ],
)
def test_a_fault_of_the_credentials_says_what_to_run(box, topic, error, message, command):
    box.faults.inject("Publish", error, message=message)
    with pytest.raises(CredentialsError, match=f"application-default {command}") as caught:
        topic.publish([HINT])
    assert "SECRET" not in str(caught.value)
    assert caught.value.__suppress_context__


def test_without_an_emulator_it_signs_in_to_pub_sub_over_tls(box, monkeypatch):
    def secure_channel(target, credentials, options, **_):
        asked.append((target, type(credentials), dict(options)["grpc.use_local_subchannel_pool"]))
        return grpc.insecure_channel(box.grpc_address)

    asked = []
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("token"), None))
    monkeypatch.setattr(grpc, "secure_channel", secure_channel)
    Topic(box.pubsub.work_topic).publish([HINT])
    assert asked == [("pubsub.googleapis.com", grpc.ChannelCredentials, 1)]
    assert len(box.pubsub.published) == 1


@pytest.mark.parametrize(("count", "size"), [(2001, 1), (45, 256 * 1024)])
def test_more_than_fits_in_one_request_is_sent_in_several(box, topic, count, size):
    messages = [PubSubMessage(bytes(size), {"n": str(n)}) for n in range(count)]
    topic.publish(messages)
    assert [each[1:] for each in box.pubsub.published] == messages
