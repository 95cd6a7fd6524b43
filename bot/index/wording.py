"""What the form of a sentence shows, in the major languages: who it is about, and whether it asks or tells.

Every pattern is for folded text. The languages share one list, so a word that has another meaning in another
language is left out, or needs its neighbour.
"""

from collections import defaultdict

import regex

from greenroom.bot.base.text import fold
from greenroom.bot.index.keywords import words


def any_word(listed: str) -> str:
    """A pattern for any one of the words or patterns, in which `_` stands for a space."""
    # By first letter, since the engine tries every branch at every word.
    rests, others = defaultdict(list), []
    for word in listed.split():
        if word[0].isalpha() and word[1:2] not in ("?", "*", "+", "{"):
            rests[word[0]].append(word[1:])
        else:
            others.append(word)
    branches = [f"{first}(?:{'|'.join(rest)})" for first, rest in rests.items()]
    return rf"\m(?:{'|'.join([*branches, *others]).replace('_', ' ')})\b"


_SMALL_TALK = """
    hi hello hey heya hiya yo sup howdy greetings good morning afternoon evening night day today tonight bye goodbye
    goodnight later soon see cya gn gm brb thanks thank thx ty cheers please pls welcome sorry ok okay k kk yes yeah yep
    yup nope nah sure right alright fine cool nice great awesome amazing perfect wow oh ah aw hm um uh oops lol lmao
    rofl omg xd love lovely sounds got get go going gotcha really much lot well true indeed agree agreed exactly
    interesting fair enough makes sense continue maybe everyone guys mate buddy friend u ur ya worries problem let one
    thing hola gracias muchas adios vale buenos buenas dias noches bonjour bonsoir salut merci beaucoup oui hallo danke
    guten morgen tschuss ja nein ciao grazie buongiorno ola obrigado obrigada привет спасибо пока да нет ок хорошо ладно
    cześć dzięki merhaba teşekkürler مرحبا شكرا नमस्ते धन्यवाद
"""
SMALL_WORDS = frozenset(words(_SMALL_TALK))
_NOISE = regex.compile(r"\b(?:a?(?:h[aei]|j[ae]|х[ае]){2,}h?|l+o+l+|h+m+|h+e+y+|h+i+|w{2,})\b")
_UNSPACED_SMALL_TALK = regex.compile(
    "안녕(?:하세요)?|고마워요?|감사(?:합니다|해요)|잘 ?자요?|좋아요?|알겠어요?|[네응]|[\u1100-\u11ff\u3131-\u318e]"
    "|こんにちは|こんばんは|おはよう|ありがとう|ございます|おやすみ(?:なさい)?|はい|うん|了解"
    "|[你您]好|[谢謝]{2}你?|早上好|晚安|再见|好的|[哈嗯好]"
)

_I = """
    i im ive my mine myself yo mis? conmigo soy estoy tengo je j mon mes ma moi ich mein\\w{0,2} mir mich
    eu meus? minhas? sou estou tenho io mio mia miei sono ho ik mijn jag jeg jestem mam mój moj[aeą] mnie
    benim bana saya aku tôi mình я меня мне мной мо[йяеёию] мо(?:его|ей|их|ему) мій мене мені
    أنا انا عندي لدي من_هستم אני שלי मैं मैंने मेर[ाीे] मुझे हूँ हूं আমি আমার
    나는 내가 내 나의 난 나도 나를 나에 날 제가 제 저는 저의 전 저도 저를 저에
"""
_WE = """
    me mí we our nos nuestr[oa]s? nous notre wir unser\\w{0,2} nós noss[oa]s? noi nostr[oa] wij мы наш\\w{0,3} нас
    نحن हम हमार[ाीे] 우리\\w? 저희\\w?
"""
_FIRST_PERSON = regex.compile(rf"{any_word(_I)}|私|僕|俺|わたし|我(?![们們])|ฉัน|ผม")
_WITH_OTHERS = regex.compile(rf"{any_word(_WE)}|我|咱|うちの")
_ADVERBS = """
    just finally recently also still never always actually currently now today yesterday so and but well ok yes
    no ya ahora hoy ayer nunca siempre también não já agora hoje ontem non ora oggi ieri mai nie не уже сейчас вчера
"""
# Where the verb says who, or a diary's "I" is understood.
_UNSAID_I = regex.compile(
    rf"^(?:{any_word(_ADVERBS)},? )*(?:"
    + any_word("""
        [a-z]{3,}ed left got went had quit bought sold took met lost found made began broke been gave won am born
        can['’]?t cannot don['’]t allergic
        (?!\\w*thing|during|interesting|amazing|speaking)[a-z]{2,}ing(?!_(?:is|was|can|of)\\b)
        as_(?:someone|an?_\\w+(?:_\\w+)?$)
        \\w{2,}(?:o|ei|[aei]mos|iamo)_(?:e[nlm]|l[ao]s?|del?|n[oa]|al?|o|i[nl]|da|co[nm]|com[oe]|un[ao]?|uma?|p[oe]r)
        \\w{2,}(?:o|ei|[aei]mos|iamo)_(?:para|que|mucho|muito|molto|tod[oa]s|cada|ogni)
        \\w{2,}[éí] he_\\w+[ai]do fui voy vou puedo posso sé sei bin habe? wohne arbeite ben_\\w+m
        [а-яё]{2,}(?:[юу]|[юу]сь|ла?|лся|лась) أ\\w{3,}
    """)
    + r"|[今昨前明][天年晚]|最近|上个?[周月]|已经|刚|现在|平时|每天|不?[喜讨]|不[吃喝会能]|[住在对])"
    + r"|\b\w+(?:ł[ae]m|uję|yorum|[dt][ıu]m|[dt]üm|[ıü]m|ıyım|iyim)\b|\b(?:lubię|mieszkam)\b"
    # Korean and Japanese seldom name the speaker, so a sentence is theirs unless it names the listener.
    + r"|^(?!.*(?:당신|너는|너도|네가|あなた|君は)).*(?:[요다어아야해지음함임]|\p{Hiragana})\W*$"
)
_QUESTION = regex.compile(
    r"[?؟]\W*$|^¿|[吗嗎呢]\W*$|(?:[すたの]か|かな|っけ|[습입]니까|[을할일]까요?|나요|[았었했]니|뭐야|뭐지)\W*$"
    r"|^(?:what|who|where|when|which|why|how)(?:['’]?s| (?:is|are|was|were|do|does|did|can|should|would|about|to))\b"
    r"|^(?:do|does|did|can|could|should|would|will|is|are|am|was|have) (?:you|u|i|we|it|there|my|this|that)\b"
)
_REQUEST = regex.compile(
    r"^(?:(?:ok|okay|now|so|and|then|first|also|just|hey),? )*"
    + any_word("""
        please tell give show find help write make explain list suggest recommend translate summari[sz]e sum remind
        describe send let draw plan teach check fix imagine pretend suppose
        dime dame ayúdame cuéntame explícame recomiéndame busca escribe dis donne aide explique raconte trouve écris
        sag gib zeig hilf erzähl erkläre? schreib finde dimmi dammi aiutami scrivi diga me_(?:diga|ajude|dê|conte)
        скажи расскажи дай помоги покажи найди напиши посоветуй объясни
    """)
    + r"|^\w+(?<![sd]) (?:me|us)\b(?<!\b(?:for|to|not) me)(?= (?:an?|the|some|in|up|to|based|with)\b|\W*$)"
    + r"|\b(?:wondering if you|(?:can|could|would) you|i (?:want|need) you to)\b"
    + r"|\b(?:por favor|per favore|s['’]il (?:te|vous) pla[iî]t|bitte|пожалуйста|lütfen|proszę|कृपया|من فضلك)\b"
    + r"|^[请請帮幫给給]|^告[诉訴]|(?:ください|下さい|教えて|주세요|[해려어아] ?줘|줄래요?)\W*$"
)
_CHANGE = regex.compile(
    any_word("""
        no_longer any_?more now nowadays these_days used_to actually correction turns_out after_all instead again
        left leaving quit\\w* moved moving relocated switched changed stopped gave_up given_up sold resigned retired
        fired laid_off started became broke_up split_up divorced married died passed graduated finally turned_\\w+ lost
        new_(?:job|home|house|flat|apartment|place|car|phone|number|address|name|role) outgr[eo]wn?
        ya_no ahora dej[éa]\\w* mud[éae]\\w* cambi[éa]\\w* vendí empecé renuncié não_\\w+_mais agora deixei parei saí
        maintenant désormais ne_\\w+_plus quitté déménagé arrêté vendu jetzt nicht_mehr kein\\w*_\\w+_mehr inzwischen
        \\w*gezogen gekündigt aufgehört verkauft non_\\w+_più adesso lasciato trasferit\\w smesso teraz już_nie artık
        теперь больше_не переехал\\w* уволил\\w* бросил\\w* ушёл ушла продал\\w* الآن لم_أعد انتقلت تركت अब छोड़
    """)
    + "|(?=[\u3040-\ud7af])(?:不再|现在|現在|搬|辞|離職|离职|换了|戒|分手|改|もう|今は|引っ?越|やめ|転職"
    + "|이제|이사|그만[뒀두]|끊었|옮겼|바꿨|퇴사|이직)"
)
_WHEN = regex.compile(
    any_word("""
        yesterday tomorrow ago recently just last next week\\w* months? years?
        ayer mañana hace recientemente semanas? meses años? pas+ad[oa] ontem amanhã mês anos?
        hier demain récemment semaines? mois années? ieri domani settiman[ae] mes[ei] ann[oi] scors[oa]
        gestern neulich letzte[mnrs]? nächste[mnrs]? wochen? monat\\w* jahr\\w*
        вчера завтра назад недавно недел\\w+ месяц\\w* год\\w? лет
    """)
    + "|(?=[\u3040-\ud7af])(?:[昨明前][天日晚]|最近|[上下]个?[周月]|[先来][週月]|[去今明来]年"
    + "|어제|내일|지난|다음|최근|작년)"
)
_NAME_OR_NUMBER = regex.compile(r'\p{Ll} \p{Lu}\p{Ll}{2}|[\d"“„«「『《]')


def telling_words(text: str) -> set[str]:
    """Its words without greetings, thanks and laughter."""
    return set(words(_UNSPACED_SMALL_TALK.sub(" ", _NOISE.sub(" ", fold(text))))) - SMALL_WORDS


def is_small_talk(text: str) -> bool:
    return not telling_words(text)


def says_i(text: str) -> bool:
    return bool(_FIRST_PERSON.search(fold(text)))


def mentions_me(text: str) -> bool:
    folded = fold(text)
    return bool(_FIRST_PERSON.search(folded) or _WITH_OTHERS.search(folded))


def is_first_person(sentence: str) -> bool:
    """With "I", "my" or "we", or with a subject that is left out and can only be the speaker."""
    return mentions_me(sentence) or bool(_UNSAID_I.search(fold(sentence)))


def asks(sentence: str) -> bool:
    """A question or a request."""
    folded = fold(sentence)
    return bool(_QUESTION.search(folded) or _REQUEST.search(folded))


def tells_when(text: str) -> bool:
    return bool(_WHEN.search(fold(text)))


def gives_particulars(text: str) -> bool:
    """A name, a title or a number."""
    return bool(_NAME_OR_NUMBER.search(text))


def tells_of_change(sentence: str) -> bool:
    return bool(_CHANGE.search(fold(sentence)))
