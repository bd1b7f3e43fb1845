"""Shops' jargon in plain English. Neither a small model nor the embedder knows that `Auf Lager` means in stock."""

from leadrope.text.words import bare

_JARGON = {
    "in stock": """auf lager, lieferbar, sofort lieferbar, vorrätig, en stock, disponible, en existencias, disponibile,
        em estoque, em stock, disponível, op voorraad, i lager, på lager, dostępny, w magazynie, skladem, stokta var,
        в наличии, в наявності, 在庫あり, 有货, 有貨, 现货, 재고 있음""",
    "out of stock": """sold out, ausverkauft, nicht auf lager, nicht lieferbar, nicht vorrätig, vergriffen,
        rupture de stock, en rupture de stock, épuisé, indisponible, agotado, sin stock, no disponible, esaurito,
        non disponibile, esgotado, indisponível, uitverkocht, niet op voorraad, slut i lager, udsolgt, utsolgt,
        niedostępny, brak w magazynie, vyprodáno, tükendi, нет в наличии, немає в наявності,
        売り切れ, 在庫なし, 在庫切れ, 品切れ, 缺货, 缺貨, 售罄, 품절""",
    "sku": """item no, item number, item code, article no, article number, art no, product no, product code,
        artikelnummer, artikel nr, art nr, bestellnummer, référence, réf, code article, referencia, código de artículo,
        codice articolo, referência, varenummer, kod produktu, ürün kodu, артикул,
        商品番号, 品番, 货号, 貨號, 상품코드""",
}
_MEANINGS = {bare(phrase): meaning for meaning, phrases in _JARGON.items() for phrase in phrases.split(",")}
_LONGEST = 40


def plain(text: str) -> str:
    """The meaning of a text that is nothing but such a phrase. Any other stays as it is."""
    return _MEANINGS.get(bare(text), text) if len(text) < _LONGEST else text
