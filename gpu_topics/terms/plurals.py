"""The singular of a plural, by its spelling. "Basis" may give "basi" as long as no word is that."""

from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import function_words

FINAL_S = (r"(..[^s.'])s$", r"\1")  # not in gas, ios, dns or class

# Replacements, applied in order.
RULES = {
    "english": [(r"(..)ies$", r"\1y"), (r"(ss|x|zz|ch|sh)es$", r"\1"), FINAL_S],
    "french": [(r"(eau|eu)x$", r"\1"), (r"(...)aux$", r"\1al"), FINAL_S],
    "spanish": [(r"iones$", "ión"), (r"(.dad|.tud|.or|..al|ey)es$", r"\1"), FINAL_S],
    "portuguese": [(r"ões$", "ão"), (r"(.or)es$", r"\1"), (r"(...a)is$", r"\1l"), FINAL_S],
    "catalan": [(r"ions$", "ió"), FINAL_S],
    "italian": [(r"([sz])ioni$", r"\1ione"), (r"(..)menti$", r"\1mento")],
    "german": [(r"(..ung|heit|keit|schaft|tion|tät)en$", r"\1")],
    "dutch": [(r"(...ing|teit)en$", r"\1"), (r"(..)heden$", r"\1heid")],
}

# Words that look like the plural of a word with another meaning.
NOT_PLURAL = {
    "english": """
        news windows aids bios https ftps ipados macos tvos nodejs means goods arms customs futures
        odds species series mars paris texas kansas thomas nicholas williams roberts adams
        edwards richards matthews stevens phillips peters daniels andrews philippines wales leeds
        athens reuters sears canvas atlas alias bias lens chaos corps cosmos pandas keras redis
        cors sars mers alps ops devops diabetes measles herpes rabies blues glasses
        physics economics politics ethics mechanics dynamics optics statistics mathematics
        electronics genetics linguistics logistics analytics athletics aesthetics acoustics
        robotics semantics graphics classics ceramics thermodynamics hydrodynamics olympics
        """,
    "french": "cours fils fois mois pays temps corps poids fonds frais paris sens vers pas bras",
    "spanish": "país paris lunes martes crisis análisis",
    "portuguese": "país pais mais depois",
}

# More of them, which version 1 of the rules folded.
NOT_PLURAL_SINCE = {
    "english": """
        hamas securities earnings savings premises proceeds damages manners spectacles remains
        outskirts headquarters belongings surroundings whereabouts shorts jeans woods
        barracks congratulations overseas lucas andreas elias jonas
        tobias douglas dallas vegas honduras bahamas caracas carlos marcos santos lagos davis
        lewis louis harris dennis morris francis curtis hughes holmes evans hans jacobs
        walters wills owens simons michaels philips collins brussels orleans kubernetes jenkins
        postgres adidas mercedes siemens starbucks cannes naples andes alexis
        """,
    "spanish": "hamas hamás carlos marcos lucas esposas",
    "french": "hamas vacances lunettes ciseaux",
}

# Plurals that the rules miss or get wrong, as singular:plural, or singular+ending.
IRREGULAR = {
    "english": """
        man:men woman:women child:children foot:feet tooth:teeth mouse:mice goose:geese
        businessman:businessmen gunman:gunmen policeman:policemen spokesman:spokesmen
        life:lives wife:wives knife:knives wolf:wolves half:halves shelf:shelves thief:thieves
        leaf:leaves calf:calves dwarf:dwarves index:indices matrix:matrices vertex:vertices
        vortex:vortices appendix:appendices analysis:analyses crisis:crises thesis:theses
        hypothesis:hypotheses diagnosis:diagnoses axis:axes parenthesis:parentheses
        criterion:criteria phenomenon:phenomena automaton:automata spectrum:spectra
        bacterium:bacteria maximum:maxima minimum:minima equilibrium:equilibria
        momentum:momenta curriculum:curricula nucleus:nuclei radius:radii fungus:fungi
        stimulus:stimuli torus:tori locus:loci corpus:corpora genus:genera quiz:quizzes
        formula+e supernova+e nova+e nebula+e antenna+e larva+e alga+e
        bus+es gas+es virus+es bias+es alias+es lens+es status+es bonus+es campus+es census+es
        canvas+es atlas+es fetus+es hero+es potato+es tomato+es echo+es veto+es volcano+es
        tornado+es mosquito+es torpedo+es embargo+es cargo+es halo+es zero+es
        movie+s cookie+s calorie+s zombie+s rookie+s selfie+s goalie+s newbie+s smoothie+s
        brownie+s hoodie+s hippie+s prairie+s aussie+s cache+s niche+s ache+s headache+s
        avalanche+s tranche+s ad+s pc+s cd+s id+s tv+s vm+s ev+s
        """,
}


def fold_plurals(words: pa.LargeStringArray, settings: TermSettings) -> pa.LargeStringArray:
    languages = tuple(language for language in settings.languages if language in RULES)
    if not languages:
        return words
    rules = list(dict.fromkeys(rule for language in languages for rule in RULES[language]))
    # A match alone is far quicker than a replacement, and most words match no rule.
    matched = pc.match_substring_regex(words, "(?:" + "|".join(r[:-1] for r, _ in rules) + ")$")
    keys = words.filter(matched)
    for pattern, replacement in rules:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    listed, listed_keys = _list_exceptions(languages, settings.version)
    exceptional = listed_keys.take(pc.index_in(pc.ascii_lower(words), listed))
    return pc.coalesce(exceptional, pc.replace_with_mask(words, matched, keys))


@cache
def _list_exceptions(
    languages: tuple[str, ...], version: int
) -> tuple[pa.LargeStringArray, pa.LargeStringArray]:
    keys: dict[str, str] = {}
    for language in languages:
        whole = [word for word in function_words(language) if word.endswith("s")]
        whole += NOT_PLURAL_SINCE.get(language, "").split() if version > 1 else []
        keys |= {word: word for word in [*whole, *NOT_PLURAL.get(language, "").split()]}
        for entry in IRREGULAR.get(language, "").split():
            singular = entry.replace("+", ":").split(":")[0]
            keys[singular] = keys[entry.replace("+", "").split(":")[-1]] = singular
    return pa.array(keys, pa.large_string()), pa.array(keys.values(), pa.large_string())
