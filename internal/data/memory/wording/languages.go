package wording

import (
	"slices"
	"strings"
)

// A list has words in lower case with spaces between them. An underscore joins those of a phrase.
// A search of the text is as quick as a map would be, and takes no memory.
type list string

func (l list) has(word string) bool {
	for rest := string(l); word != ""; {
		at := strings.Index(rest, word)
		if at < 0 {
			return false
		}
		start, end := len(l)-len(rest)+at, len(l)-len(rest)+at+len(word)
		if (start == 0 || l[start-1] == ' ') && (end == len(l) || l[end] == ' ') {
			return true
		}
		rest = rest[at+1:]
	}
	return false
}

// position returns which of the list's entries is a word, or -1. An entry may have several
// forms, with slashes between them.
func (l list) position(word string) int {
	if !strings.Contains(string(l), word) {
		return -1
	}
	return slices.IndexFunc(strings.Fields(string(l)), func(forms string) bool { return slices.Contains(strings.Split(forms, "/"), word) })
}

// A language has the words that say nothing of a question's subject.
type language struct {
	// grammar has articles, pronouns and the like. Courtesy has the words of greetings and
	// requests, which may yet be the subject of a search.
	grammar, courtesy list
	// talk has the words with which people refer to an earlier conversation.
	talk list
	// periods has an entry for each of [named], in that order.
	periods list
	// months begin with January, weekdays with Sunday, and numbers with one.
	months, weekdays, numbers list
	// units are the day, the week and the month.
	units list
	// in comes before a month, ago before or after a count of units, and last before one.
	in, ago, last, since list
}

// English comes first, since it wins a tie.
//
//nolint:misspell // Most of these words are not English.
var languages = []language{
	{
		grammar:  "a about after again all also am an and any anything are aren as at be been before being both but by can could couldn d did didn do does doesn doing don during each for from had has have having he her here hers him his how i if in into is isn it its just ll m many me might mine much must my myself no nor not of off on once only or other our ours out over re s shall she should so some something such t than that the their them then there these they this those to too up us ve very was wasn we were what when where whether which while who whom whose why will with won would you your yours",
		courtesy: "actually afternoon bye cool day days else evening exactly explain find fine get give go going good got great hello help hey hi know let like look make morning need new nice night now ok okay one please really remember remind right see set show still sure tell thank thanks thing things think time try use want way well write yeah yes",
		talk:     "talk talked talking discuss discussed discussing discussion discussions chat chats chatted conversation conversations said told asked mention mentioned noted spoke topic topics happened recap did_i_say did_you_say did_we_say did_i_tell did_you_tell did_i_ask did_i_note did_i_write did_we_decide did_we_do did_i_do was_i were_we was_that",
		periods:  "today/tonight/this_evening/this_afternoon this_morning yesterday last_night day_before_yesterday this_week last_week/previous_week last_weekend/the_weekend this_month last_month/previous_month this_year last_year recently/lately/the_other_day/past_week",
		months:   "january/jan february/feb march april/apr may june july august/aug september/sep/sept october/oct november/nov december/dec",
		weekdays: "sunday monday tuesday wednesday thursday friday saturday",
		numbers:  "one/a two three four five six seven eight nine ten",
		units:    "day/days week/weeks month/months", in: "in during last this from", ago: "ago", last: "last past", since: "since",
	},
	{
		grammar:  "aber als am an auch auf aus bei bin bis da das dass dein dem den denn der des die diese dieser dir doch du ein eine einem einen einer er es für habe haben hast hat hatte hier ich ihr ihre ihren im in ist kann kannst man mein meine meinem meinen meiner meines mich mir mit muss nach nicht noch oder sein seine sich sie sind soll über um und uns unser unsere unserem unseren unserer vom von wann war waren warum was welche welchem welchen welcher welches wem wen wer werden wie wir wird wo worüber wurde zu zum zur",
		courtesy: "abend bitte danke erzähl gib gut guten hallo ja mach mal morgen nein sag schreib tag viel",
		talk:     "gesprochen besprochen geredet gesagt gefragt erzählt erwähnt notiert gespräch gespräche unterhalten themen",
		periods:  "heute heute_morgen/heute_früh gestern gestern_abend/letzte_nacht vorgestern diese_woche/dieser_woche letzte_woche/letzten_woche/letzter_woche/vorige_woche am_wochenende/letztes_wochenende diesen_monat/diesem_monat letzten_monat dieses_jahr/diesem_jahr letztes_jahr/letzten_jahr neulich/kürzlich",
		months:   "januar februar märz april mai juni juli august september oktober november dezember",
		weekdays: "sonntag montag dienstag mittwoch donnerstag freitag samstag",
		numbers:  "einem/einer zwei drei vier fünf sechs sieben acht neun zehn",
		units:    "tag/tage/tagen woche/wochen monat/monate/monaten", in: "im letzten", ago: "vor", last: "letzten", since: "seit",
	},
	{
		grammar:  "a al como cómo con cuál cuáles cuando cuándo cuánto cuántos de del donde dónde el él ella en era es esa ese eso esta está están este fue ha hay he la las le lo los más me mi mis no nos nuestra nuestro o para pero por puedes que qué quién se si sobre son su sus te tengo tiene tu un una y yo",
		courtesy: "buenas buenos cuéntame dame días dime escribe favor gracias hola sí vale",
		talk:     "hablamos hablado hablé dije dijiste dicho pregunté conté comenté mencioné conversación conversaciones temas",
		periods:  "hoy esta_mañana ayer anoche anteayer esta_semana semana_pasada fin_de_semana este_mes mes_pasado este_año año_pasado últimamente/el_otro_día",
		months:   "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
		weekdays: "domingo lunes martes miércoles jueves viernes sábado",
		numbers:  "un/una dos tres cuatro cinco seis siete ocho nueve diez",
		units:    "día/días semana/semanas mes/meses", in: "en", ago: "hace", last: "últimos últimas", since: "desde",
	},
	{
		grammar:  "a à ai as au aux avec avoir avons c ce ces cette combien comment d dans de des doit du elle en est et était il ils j je l la le les m ma me mes moi mon ne nos notre nous on ou où par pas peux pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses son sont sur t te tu un une vous y",
		courtesy: "bonjour bonsoir dis donne écris merci non oui plaît raconte salut",
		talk:     "parlé discuté dit demandé raconté mentionné noté conversation conversations sujets",
		periods:  "aujourd_hui ce_matin hier hier_soir avant_hier cette_semaine semaine_dernière/semaine_passée week_end_dernier ce_mois mois_dernier cette_année année_dernière/an_dernier récemment/l_autre_jour",
		months:   "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
		weekdays: "dimanche lundi mardi mercredi jeudi vendredi samedi",
		numbers:  "un/une deux trois quatre cinq six sept huit neuf dix",
		units:    "jour/jours semaine/semaines mois", in: "en", ago: "a", last: "derniers dernières", since: "depuis",
	},
	{
		grammar:  "a abbiamo al alla che chi ci come con cosa da dei del della di dov dove e è era gli ha hai ho i il in io l la le lo ma mi mia miei mio nel nella non nostra nostro o per perché puoi qual quale quando quanto si sono su ti tu un una uno",
		courtesy: "buonasera buongiorno ciao dammi dimmi favore grazie raccontami scrivi sì",
		talk:     "parlato discusso detto chiesto raccontato conversazione conversazioni argomenti",
		periods:  "oggi stamattina ieri ieri_sera altro_ieri questa_settimana settimana_scorsa/scorsa_settimana fine_settimana questo_mese mese_scorso/scorso_mese quest_anno anno_scorso ultimamente/di_recente",
		months:   "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
		weekdays: "domenica lunedì martedì mercoledì giovedì venerdì sabato",
		numbers:  "un/una due tre quattro cinque sei sette otto nove dieci",
		units:    "giorno/giorni settimana/settimane mese/mesi", in: "a in", ago: "fa", last: "ultimi ultime", since: "da",
	},
	{
		grammar:  "a à ao as com como da das de do dos e é ela ele em era essa esse esta está este eu foi isso mais me meu meus minha na não no nos nós nossa nosso o onde os ou para pode por qual quando quanto que quem são se seu sobre sua te tem tenho um uma você",
		courtesy: "boa bom conta dia diz escreve favor obrigada obrigado oi olá sim",
		talk:     "falamos falámos falei conversamos conversámos disse perguntei contei conversa conversas assuntos",
		periods:  "hoje esta_manhã/hoje_de_manhã ontem ontem_à_noite anteontem esta_semana semana_passada fim_de_semana este_mês mês_passado este_ano ano_passado ultimamente/recentemente",
		months:   "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
		weekdays: "domingo segunda terça quarta quinta sexta sábado",
		numbers:  "um/uma dois/duas três quatro cinco seis sete oito nove dez",
		units:    "dia/dias semana/semanas mês/meses", in: "em", ago: "há atrás", last: "últimos últimas", since: "desde",
	},
	{
		grammar:  "aan als ben bij dat de deze die dit een en er had heb hebben heeft het hier hij hoe hoeveel ik in is je jij kan kun me met mij mijn moet naar niet nog of om ons onze ook op over te van voor waar waarom waarover wanneer was wat we welk welke wie wij ze zijn",
		courtesy: "alsjeblieft bedankt dank geef goedemorgen hallo hoi ja nee schrijf vertel",
		talk:     "gepraat gesproken besproken gezegd gevraagd verteld gesprek gesprekken onderwerpen",
		periods:  "vandaag vanochtend/vanmorgen gisteren gisteravond eergisteren deze_week vorige_week vorig_weekend/afgelopen_weekend deze_maand vorige_maand dit_jaar vorig_jaar onlangs",
		months:   "januari februari maart april mei juni juli augustus september oktober november december",
		weekdays: "zondag maandag dinsdag woensdag donderdag vrijdag zaterdag",
		numbers:  "een twee drie vier vijf zes zeven acht negen tien",
		units:    "dag/dagen week/weken maand/maanden", in: "in", ago: "geleden", last: "afgelopen laatste", since: "sinds",
	},
	{
		grammar:  "а без был была были было бы в во вы где да для до его ее её есть же за и из или к как какая какие какой когда кто ли меня мне мои мой моя мы на нас наш наша не нет но о об он она они от по почему про с сколько со тебе тебя то ты у чем чём что это я",
		courtesy: "дай день доброе добрый напиши пожалуйста привет расскажи скажи спасибо утро",
		talk:     "говорили говорил говорила обсуждали сказал сказала спрашивал спрашивала рассказывал рассказывала разговаривали разговор",
		periods:  "сегодня сегодня_утром вчера вчера_вечером позавчера этой_неделе прошлой_неделе на_выходных этом_месяце прошлом_месяце этом_году прошлом_году недавно",
		months:   "январе/января феврале/февраля марте/марта апреле/апреля мае/мая июне/июня июле/июля августе/августа сентябре/сентября октябре/октября ноябре/ноября декабре/декабря",
		weekdays: "воскресенье понедельник вторник среду четверг пятницу субботу",
		numbers:  "один/одну два/две три четыре пять шесть семь восемь девять десять",
		units:    "день/дня/дней неделю/недели/недель месяц/месяца/месяцев", in: "в", ago: "назад", last: "последние", since: "с",
	},
	// Chinese and Japanese have no spaces, so [split] cuts these words out of the text.
	unspaced,
}

var unspaced = language{
	grammar:  "什么时候 为什么 什么 怎么 哪里 哪儿 多少 我们 我 你 谁 的 了 吗 呢 吧 是 在 について ですか ました ますか です いつ どこ 何を",
	courtesy: "你好 谢谢 请 ありがとう こんにちは",
	talk:     "讨论 聊 说 谈 話し",
	periods:  "今天/今日 今天早上/今早/今朝 昨天/昨日 昨晚/昨夜 前天/一昨日 这周/本周/今週 上周/上个星期/先週 上周末/先週末 这个月/本月/今月 上个月/先月 今年 去年 最近",
	months:   "一月/1月 二月/2月 三月/3月 四月/4月 五月/5月 六月/6月 七月/7月 八月/8月 九月/9月 十月/10月 十一月/11月 十二月/12月",
}

func (l *language) knows(word string) bool {
	return l.grammar.has(word) || l.courtesy.has(word) || l.talk.has(word) || l.periods.position(word) >= 0 || l.months.position(word) >= 0
}

// languageOf returns the language that knows the most of some words, and whether it is the only one.
func languageOf(words []string) (best *language, certain bool) {
	most := -1
	for i := range languages {
		known := 0
		for _, word := range words {
			if languages[i].knows(word) {
				known++
			}
		}
		if known > most {
			best, most, certain = &languages[i], known, true
		} else if known == most {
			certain = false
		}
	}
	return best, certain
}
