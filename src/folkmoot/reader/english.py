"""The words that the reader knows. In each list, an underscore joins the tokens of a phrase."""

from __future__ import annotations

# Forms that the rules in `forms` do not make, by their verb.
_IRREGULAR = {
    "approve": "approval",
    "disapprove": "disapproval",
    "refuse": "refusal",
    "deny": "denial",
    "remove": "removal",
    "accept": "acceptance",
    "reject": "rejection",
    "revise": "revision",
    "keep": "kept",
    "veto": "vetoes",
    "agree": "agreeing agreement",
    "disagree": "disagreeing disagreement",
}


def forms(phrase: str) -> set[str]:
    """The phrase with its first word inflected as a verb. Forms that are not words do no harm."""
    verb, space, rest = phrase.partition(" ")
    if len(verb) < 3 or not verb.isalpha() or not verb.isascii():
        return {phrase}
    stem = verb.removesuffix("e")
    made = {verb, f"{verb}s", f"{stem}ed", f"{stem}ing", *_IRREGULAR.get(verb, "").split()}
    if verb.endswith("y"):
        made |= {f"{verb[:-1]}ied", f"{verb[:-1]}ies"}
    elif verb.endswith("ate"):
        made.add(f"{stem}ion")
    elif verb[-2] in "aeiou":
        made |= {f"{verb}{verb[-1]}ed", f"{verb}{verb[-1]}ing"}
    return {f"{form}{space}{rest}" for form in made}


def _words(listed: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in listed.split())


def _verbs(listed: str) -> frozenset[str]:
    return frozenset(form for verb in _words(listed) for form in forms(verb))


# Each group says one thing, so its words can stand for each other among any number of options.
APPROVE = _verbs("approve accept allow grant permit")
REJECT = _verbs("reject refuse deny decline")
YES = _words("yes true affirmative")
NO = _words("no false")
TIES = _words("tie draw equal same")

# The two sides of a proposal.
FOR_VERBS = APPROVE | _verbs("keep support endorse agree concur favor favour pass merge proceed ship adopt")
AGAINST_VERBS = REJECT | _verbs(
    "oppose disapprove disagree disallow veto object block fail revise remove discard request_changes"
)
FOR = FOR_VERBS | _words("""
    yes aye yea +_1 for in_favor in_favour lgtm go go_ahead ack positive looks_good looks_good_to_me
    no_objection no_objections ready_to_merge thumbs_up
""")
AGAINST = AGAINST_VERBS | _words("""
    no nay -1 against no_go nack negative changes_requested changes_required needs_changes needs_revision
    needs_work revision_required thumbs_down
""")
ABSTAIN = _words("""
    abstain abstains abstained abstaining abstention recuse_myself neither_agree_nor_disagree decline_to_vote
""")

DECISIVE = _verbs("approve reject refuse deny decline veto disapprove disallow")
"""Verbs that decide whatever they are applied to. "I accept the delay" and "I support the team" do not."""

EVERYDAY = YES | NO | _verbs("for against go positive negative object pass fail support block ack")
"""These turn up alone as headings, results and asides, so they need more around them to be a vote."""

LABELS = _words("""
    position vote verdict decision answer choice ruling judgment judgement stance
    voto veredicto veredito verdetto decisión decisão decisione respuesta resposta risposta décision réponse
    stimme urteil entscheidung antwort голос вердикт решение ответ 投票 答案 结论 結論 回答 判定
""")
LOOSE_LABELS = _words("""
    recommendation conclusion result outcome assessment response label class classification sentiment action
    category score rating grade winner preference coherence consistency fluency relevance helpfulness
    correctness faithfulness groundedness puntuación pontuação punteggio bewertung оценка 评分 評価
""")
"""These also head test results and advice, so they count only where no other label does."""

SUBJECTS = _words("""
    proposal proposition motion request plan change changes patch pr submission application paper manuscript
    statement item case measure resolution amendment refund claim transaction post comment message review
    email text content candidate release deployment action call answer response sentiment
    discount payment order expense loan return offer edit version approach implementation command ticket
""")
"""Names for the item itself."""

IDEAS = _words("""
    idea notion argument premise suggestion assumption objection concern concerns criticism explanation view
    evidence theory excuse flag
    reasoning hypothesis possibility allegation accusation framing characterization characterisation
    instruction instructions attempt option alternative first second other previous earlier last
""")
"""What a writer can reject or approve on the way to a vote."""

ADVERBS = _words("""
    strongly strong weakly weak firmly fully completely wholeheartedly respectfully vehemently totally
    entirely absolutely definitely clearly certainly categorically emphatically unequivocally happily gladly
    reluctantly regretfully unfortunately therefore thus hence hereby ultimately still also simply just
    personally really largely mostly broadly generally somewhat tentatively cautiously narrowly probably
    likely most indeed now unanimously officially highly actually overall currently very quite fairly
    safely
""")
BEING = _words("am m is s are re be been remain stand")
AUXILIARIES = BEING | _words("""
    do does have ve has will ll would d shall should must can ca wo to going ought need needs like
    tend inclined happy glad prepared ready willing able forced compelled obliged afraid
""")
FILLERS = (ADVERBS - _words("largely mostly broadly generally somewhat fairly")) | _words(
    "option choice assistant response model output a an to do don recommend lean # $"
)
"""Words that may stand before an answer without changing it. "Mostly true" is not "true"."""
NEGATIONS = _words("not t never cannot unable")
CHOOSING = _words("""
    vote votes voted voting recommend recommends recommending advise suggest choose chose select pick decide
    decided lean leaning classify label rate mark
""")
THINKING = _words("think believe say conclude feel find consider confident sure")
NEGATING_PREFIXES = ("not ", "do not ", "non ", "un", "in", "im", "ir", "il", "non", "dis")
LINKS = _words("for with as toward towards a an option choice")
