"""The words for times in the major languages, as patterns for folded text. `_` stands for a space."""


def _rows(table: str) -> list[str]:
    return ["|".join(row.split()).replace("_", " ") for row in table.strip().split(";")]


# English, Spanish, Portuguese, French, Italian, German, Dutch, Russian, Ukrainian, Polish, Turkish, Indonesian,
# Arabic and Hindi. Chinese, Japanese and Korean number their months.
MONTHS = _rows(r"""
    january enero janeiro janvier gennaio januari? январ[ьяе] січ(?:ень|н[яі]) stycz(?:eń|ni[au]) ocak يناير जनवरी;
    february febrero fevereiro f[eé]vrier febbraio februari? феврал[ьяе] лют(?:ий|ого|ому) lut(?:ym?|ego) şubat فبراير
        फ़?रवरी;
    march marzo março mars märz maart март[ае]? берез(?:ень|н[яі]) mar(?:zec|c[au]) mart maret مارس मार्च;
    april abril avril aprile апрел[ьяе] квіт(?:ень|н[яі]) kwie(?:cień|tni[au]) nisan [أا]بريل अप्रैल;
    may mayo maio? maggio mei ма[йяе] трав(?:ень|н[яі]) maj[au]? mayıs مايو मई;
    june junio junho juin giugno juni июн[ьяе] черв(?:ень|н[яі]) czerw(?:iec|c[au]) haziran يونيو जून;
    july julio julho juillet luglio juli июл[ьяе] лип(?:ень|н[яі]) lip(?:iec|c[au]) temmuz يوليو जुलाई;
    august agosto ao[uû]t augustus август[ае]? серп(?:ень|н[яі]) sierp(?:ień|ni[au]) ağustos agustus [أا]غسطس अगस्त;
    september sep?tiembre setembro septembre settembre сентябр[ьяе] верес(?:ень|н[яі]) wrze(?:sień|śni[au]) eylül
        سبتمبر सितं?म?्?बर;
    october octubre outubro octobre ottobre oktober октябр[ьяе] жовт(?:ень|н[яі]) październik[au]? ekim [أا]كتوبر
        अक्टूबर;
    november noviembre novembr[oe] ноябр[ьяе] листопад[аі]? listopad(?:a|zie)? kasım نوفمبر नवं?म?्?बर;
    december diciembre dezembro d[eéi]cembre de[zs]ember декабр[ьяе] груд(?:ень|н[яі]) grud(?:zień|ni[au]) aralık
        ديسمبر दिसं?म?्?बर
""")
SHORT_MONTHS = _rows("jan; feb; mar; apr; may; jun; jul; aug; sept?; oct; nov; dec")
WEEKDAYS = _rows(r"""
    monday lunes segunda-feira lundi luned[iì] montag понедельник 월요일 月曜 (?:周|星期)一;
    tuesday martes terça-feira mardi marted[iì] dienstag вторник 화요일 火曜 (?:周|星期)二;
    wednesday mi[eé]rcoles quarta-feira mercredi mercoled[iì] mittwoch среду 수요일 水曜 (?:周|星期)三;
    thursday jueves quinta-feira jeudi gioved[iì] donnerstag четверг 목요일 木曜 (?:周|星期)四;
    friday viernes sexta-feira vendredi venerd[iì] freitag пятницу 금요일 金曜 (?:周|星期)五;
    saturday s[aá]bado samedi sabato samstag субботу 토요일 土曜 (?:周|星期)六;
    sunday domingo dimanche domenica sonntag воскресенье 일요일 日曜 (?:周|星期)[日天]
""")
COUNTS = _rows(r"""
    a one un[aoe]? uma? eine[mr] одн[уа] один bir 一 한;
    two dos dois duas deux due zwei дв[ае] iki [二两兩] 두;
    three tr[eê]s trois tre drei три üç 三 세;
    four cuatro quatt?ro quatre vier четыре dört 四 네;
    five cinco cinq cinque fünf пять beş 五 다섯;
    six seis? sechs шесть altı 六 여섯;
    seven siete sett?e sept sieben семь yedi 七;
    eight ocho oito huit otto acht восемь sekiz 八;
    nine nueve nove neuf neun девять dokuz 九;
    ten diez dez dix dieci zehn десять 十;
    eleven once onze undici elf 十一;
    twelve doce do[u]?ze dodici zwölf 十二
""")
UNITS = dict(
    zip(
        ("day", "week", "month", "year"),
        _rows(r"""
            days? d[ií]as? jours? giorn[oi] tag(?:en)? dagen день дн(?:я|ей|і|ів) dni gün hari أيام दिन 天 日 일;
            weeks? semanas? semaines? settiman[ae] wochen? weken недел[юиь] тижн\w+ tygodni\w? hafta minggu أسابيع
                हफ़?्ते [个個]?(?:星期|周|週間?) 주일?;
            months? m[eê]s(?:es|i|e)? mois monat(?:en)? maanden месяц\w{0,2} місяц\w+ miesi\w+ ay bulan أشهر महीने
                [个個ヶかカ]月 달 개월;
            years? años? anos? ans? ann[oi] jahr(?:en)? jaar года? лет рок\w+ lata? yıl tahun سنوات साल 年 년
        """),
        strict=True,
    )
)
AGO_BEFORE, AGO_AFTER = _rows(
    r"hace há il_y_a vor قبل منذ; ago atrás fa geleden назад тому temu önce (?:yang_)?lalu पहले [以之]?前 전"
)
# A unit, and how many of it lie between. Longer phrases come before those that they contain.
RELATIVE = list(
    zip(
        [("day", 2), ("day", 1), ("day", 0), ("week", 1), ("week", 0), ("month", 1), ("year", 1)],
        _rows(r"""
            day_before_yesterday anteayer anteontem avant-hier altro_?ieri vorgestern eergisteren позавчера позавчора
                przedwczoraj 그저께 그제 一昨日 おととい 前天;
            \b(?:yesterday last_night ayer anoche ontem ieri gestern gisteren вчера [ву]чора wczoraj dün kemarin أمس)\b
                \b(?:fait|dit|parlé|mangé|passé|raconté|d['’])_?hier\b \bhier_(?:soir|matin)
                어제 어젯밤 昨日 きのう 昨天 昨[晚夜];
            \b(?:earlier_today this_morning esta_mañana ce_matin stamattina heute_(?:morgen|früh) сегодня_утром)\b
                오늘_아침 今朝 今天早上;
            \blast_week(?:end)?\b semana_pas+ada semaine_(?:dernière|passée) settimana_scorsa scorsa_settimana
                (?:letzte|vorige)n?_(?:woche|week) прошлой_неделе минулого_тижня zeszłym_tygodniu geçen_hafta
                minggu_lalu الأسبوع_الماضي पिछले_हफ़?्ते 지난_?주 先週 上个?(?:周|星期);
            \bearlier_this_week\b;
            \blast_month\b m[eê]s_pas+ado mois_dernier mese_scorso scorso_mese (?:letzten|vorigen)_monat vorige_maand
                прошлом_месяце минулого_місяця zeszłym_miesiącu geçen_ay bulan_lalu الشهر_الماضي पिछले_महीने
                지난_?달 先月 上个月;
            \blast_year\b a[ñn]o_pas+ado année_dernière an_dernier anno_scorso scorso_anno (?:letztes|voriges)_jahr
                vorig_jaar прошлом_году минулого_року zeszłym_roku geçen_yıl tahun_lalu العام_الماضي पिछले_साल
                작년 去年 昨年
        """),
        strict=True,
    )
)
