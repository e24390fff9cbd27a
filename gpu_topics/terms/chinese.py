"""Chinese characters that are words alone, by model-written lists, and traditional forms."""

from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.terms.strings import Strings, replace_all, rewrite_where

NUMERALS = "〇零一二三四五六七八九十百千万亿萬億两"
# Particles, pronouns, prepositions, measure words, directions, light verbs and adverbs.
FUNCTION_CHARACTERS = (
    "的了着过得地所之等们者吗呢吧啊呀哦噢喔啦嘛么哈呵嘿唉哎嗯哼哇哒呐咯哟呗咧喽额嘞耶哉乎矣兮"
    "我你您他她它咱俺这那哪谁啥咋该此其本各每某另任何己自人"
    "在于从对向往朝给跟和与及同把被让叫将为以因由比按据至到离当连替凭令使致遭受获"
    "而但却或且并则若如虽即便就才又也都还再更最很太挺真蛮超特较略稍极颇只仅光已曾刚正先总老常仍"
    "尚亦竟皆均共全约逾近倒越乃岂既届欲拟须需应要想会能可敢肯愿不没未无别非勿否莫"
    "是有来去上下出进回起开做作搞弄打说称看见拿放带用算像成达完掉住行走找知现"
    "前后里外中内间边旁左右年月日号时点分秒周天今昨次遍回番些个位名件条张份块元家种样类款台部"
    "套场批项只支根片颗层级第半几数俩余倍般子儿头性化型式事"
)
# The only single characters that count in Japanese, and under version 1 of the rules.
NOUN_CHARACTERS = (
    "猫狗犬猪牛羊马鸡鸭鹅鱼虾蟹鸟虫蛇鼠兔虎狼熊龙猴鹿蜂貓豬馬雞魚鳥龍茶酒肉蛋奶糖盐油醋饭菜汤粥豆"
    "瓜梨桃药癌血肝肺胃肾脑牙眼腿胸病铜铝锌铁钢铅镍锡银锂煤碳氢氧硅棉水电火雨雪风雾冰山海河湖岛花"
    "草树车船枪剑刀房楼桥钱税债股书诗歌画琴棋球鞋梦鬼神佛飯藥銅鐵電風島車錢書駅桜薬"
)

SENSATIONS = "慢快凉涼冷咸鹹淡甜辣酸腻膩硬贵貴差棒赞讚臭"
QUALITIES = (
    SENSATIONS + "好坏壞少多大小久晚早长長短高低重轻輕薄厚远遠热熱苦油软軟脏髒香干乾烂爛难難"
)
# The segmenter joins adverbs and negations to whatever is beside them.
RECUTS = [
    (rf"(^| )([{QUALITIES}])[了点點]( |$)", r"\1\2 了\3"),
    # Twice, since a match takes the space that the next one would start with.
    *[(rf"(^| )(?:[太很挺又也都]|有[点點])([{QUALITIES}])了?( |$)", r"\1很 \2\3")] * 2,
    (rf"(^| )[好超巨真还還够夠]([{SENSATIONS}])( |$)", r"\1很 \2\3"),
    (r"(^| )([^ 要无無莫并並绝絕从從毫永])(不) ", r"\1\2 \3 "),
    (r"(^| )([^ 淹沉埋吞出隐隱覆湮])([没沒]) ", r"\1\2 \3 "),
    (r"不好 ([吃喝看用玩听聽])", r"不好\1"),
]
HAN_BLOCK = range(0x3400, 0xA000)


def mend_cuts(spaced: Strings) -> Strings:
    for rule in RECUTS:  # a match alone is far quicker than a replacement
        matched = pc.match_substring_regex(spaced, rule[0])
        spaced = rewrite_where(spaced, matched, partial(replace_all, rules=[rule]))
    return spaced


def simplify(strings: Strings) -> Strings:
    """Each traditional character in its simplified form. The strings hold no line feed."""
    if len(strings) == 0:
        return strings
    return pa.array(simplify_text("\n".join(strings.to_pylist())).split("\n"), strings.type)


def simplify_text(text: str) -> str:
    """Character for character, so that every position stays."""
    points = to_code_points(text)
    is_han = (points >= HAN_BLOCK.start) & (points < HAN_BLOCK.stop)
    points[is_han] = _list_simplified_forms()[points[is_han] - HAN_BLOCK.start]
    return from_code_points(points)


def to_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").copy()


def from_code_points(points: np.ndarray) -> str:
    return points.tobytes().decode("utf-32-le")


@cache
def _list_simplified_forms() -> np.ndarray:
    from opencc import OpenCC

    return to_code_points(OpenCC("t2s").convert(" ".join(map(chr, HAN_BLOCK))))[::2]
