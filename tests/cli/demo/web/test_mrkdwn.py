import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medic.cli.demo.web.mrkdwn import mrkdwn
from medic.slack.blocks import code, escape, link, mention


@pytest.mark.parametrize(
    ("source", "drawn"),
    [
        ("*Fix:* a _b_ ~c~", "<strong>Fix:</strong> a <em>b</em> <s>c</s>"),
        ("min_replica_count: 2 * 3 * 4", "min_replica_count: 2 * 3 * 4"),
        ("say `*pause*`", "say <code>*pause*</code>"),
        (f"a\n{code(['*x* <b>', 'y'], 99)}\nb", "a<pre>*x* &lt;b&gt;\ny</pre>b"),
        (mention("U0ONCALL"), '<span class="mention">@on-call</span>'),
        (mention("S0TEAM"), '<span class="mention">@S0TEAM</span>'),
        (escape("<@U0ONCALL> &lt;"), "&lt;@U0ONCALL&gt; &amp;lt;"),
    ],
    ids=["styles", "no styles", "code", "code block", "person", "group", "escaped"],
)
def test_it_is_drawn_as_slack_would(source, drawn):
    assert mrkdwn(source) == drawn


def test_a_link_keeps_its_label_and_leads_nowhere():
    drawn = mrkdwn(link("https://console.cloud.google.com/logs?a=1&b=2", "Logs"))
    assert ">Logs<" in drawn
    assert "off in this demo" in drawn
    assert "<a" not in drawn


@given(st.lists(st.sampled_from([*'<>|*_`"@ \n', "```", "&lt;", "&gt;", "img"])).map("".join))
def test_no_text_makes_a_tag_or_an_attribute_of_its_own(source):
    ours = r'</?(pre|code|strong|em|span)( class="[a-z-]+")?( title="[^"<>]*")?>'
    assert not set(re.sub(ours, "", str(mrkdwn(source)))) & set('<>"')
