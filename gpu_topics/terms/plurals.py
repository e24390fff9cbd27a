"""A key that a singular shares with its plural.

The key depends on the word alone. So any batch, any partition and any pruned vocabulary agree on
which words are one term. It is never shown, and need not be a word: "basis" may have the key
"basi", as long as no other word does.
"""

from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import BLOCK_CHUNKS, map_strings, row_blocks, split_chunks
from gpu_topics.runtime.threads import map_threads
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import function_words

SPACE = pa.scalar(" ", pa.large_string())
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


def term_keys(terms: pa.LargeStringArray, settings: TermSettings) -> pa.LargeStringArray:
    """Keys that are equal where terms differ only in the number of their words."""
    languages = tuple(language for language in settings.languages if language in RULES)
    if settings.token_pattern is not None or not languages:
        return terms
    keys_of = partial(_word_keys, languages=languages)
    if settings.ngram_range[1] == 1:
        return map_strings(keys_of, terms)
    words = split_chunks(terms)
    keys = map_strings(keys_of, words.distinct)

    def join_block(rows: slice) -> pa.LargeStringArray:
        offsets = words.offsets[rows.start : rows.stop + 1]
        flat = keys.take(words.ids[offsets[0] : offsets[-1]])
        return pc.binary_join(pa.LargeListArray.from_arrays(offsets - offsets[0], flat), SPACE)

    return pa.concat_arrays(map_threads(join_block, row_blocks(words.offsets, BLOCK_CHUNKS)))


def _word_keys(words: pa.LargeStringArray, languages: tuple[str, ...]) -> pa.LargeStringArray:
    rules = list(dict.fromkeys(rule for language in languages for rule in RULES[language]))
    # A match alone is far quicker than a replacement, and most words match no rule.
    matched = pc.match_substring_regex(words, "(?:" + "|".join(r[:-1] for r, _ in rules) + ")$")
    keys = words.filter(matched)
    for pattern, replacement in rules:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    listed, listed_keys = _exceptions(languages)
    exceptional = listed_keys.take(pc.index_in(pc.ascii_lower(words), listed))
    return pc.coalesce(exceptional, pc.replace_with_mask(words, matched, keys))


@cache
def _exceptions(languages: tuple[str, ...]) -> tuple[pa.LargeStringArray, pa.LargeStringArray]:
    keys: dict[str, str] = {}
    for language in languages:
        whole = [word for word in function_words(language) if word.endswith("s")]
        keys |= {word: word for word in [*whole, *NOT_PLURAL.get(language, "").split()]}
        for entry in IRREGULAR.get(language, "").split():
            singular = entry.replace("+", ":").split(":")[0]
            keys[singular] = keys[entry.replace("+", "").split(":")[-1]] = singular
    return pa.array(keys, pa.large_string()), pa.array(keys.values(), pa.large_string())
