"""Sample dictionaries in each format with their expected links, and a sample graph."""

import json

TYPED = {"big = large", "big ! small", "big ~ huge", "pet dog < animal"}
GROUP = {"auto = car", "auto = motor car", "car = motor car"}
WORDNET = """  1 A license, indented.
00000010 00 a 02 big(a) 0 large 0 001 ! 00000020 a 0101 | of some size
00000020 00 a 01 small 0 001 ;c 00000040 n 0000 | of little size
00000030 00 s 01 huge 0 001 ^ 00000010 a 0101 | of great size
00000040 05 n 01 pet_dog 0 001 @ 00000099 n 0000 | a pet
00000050 05 n 01 animal 0 001 ~ 00000040 n 0000 | a being
"""
LMF = """<?xml version="1.0"?>
<LexicalResource><Lexicon>
<LexicalEntry><Lemma writtenForm="big"/><Sense id="b" synset="1">
  <SenseRelation relType="antonym" target="s"/><SenseRelation relType="also" target="h"/>
</Sense></LexicalEntry>
<LexicalEntry><Lemma writtenForm="large"/><Sense id="l" synset="1"/></LexicalEntry>
<LexicalEntry><Lemma writtenForm="small"/><Sense id="s" synset="2"/></LexicalEntry>
<LexicalEntry><Lemma writtenForm="huge"/><Sense id="h" synset="3"/></LexicalEntry>
<LexicalEntry><Lemma writtenForm="pet dog"/><Sense id="d" synset="4"/></LexicalEntry>
<LexicalEntry><Lemma writtenForm="animal"/><Sense id="a" synset="5"/></LexicalEntry>
<Synset id="5"><SynsetRelation relType="hyponym" target="4"/></Synset>
</Lexicon></LexicalResource>"""
WIKTEXTRACT = [
    {
        "word": "big",
        "lang_code": "en",
        "antonyms": [{"word": "small"}],
        "related": [{"word": "huge"}],
        "senses": [{"synonyms": [{"word": "large"}, {"word": "XL", "tags": ["abbreviation"]}]}],
    },
    {"title": "Big", "redirect": "big"},
    {"word": "animal", "lang_code": "en", "hyponyms": [{"word": "pet dog"}]},
]
PAIRS = "big,large,synonym\nBig,small,ANTONYM\nbig,huge,related\npet dog,animal,hypernym\n"
DICTIONARIES = {
    "mythes": (
        "UTF-8\nbig|2\n(adj)|large|small (antonym)\n(adj)|huge (similar term)|Big\n"
        "pet dog|1\n(noun)|animal (generic term)\n",
        TYPED,
    ),
    "wordnet": (WORDNET, TYPED),
    "lmf": (LMF, TYPED),
    "wiktextract": ("".join(json.dumps(entry) + "\n" for entry in WIKTEXTRACT), TYPED),
    "table": ("word,synonym,relation\n" + PAIRS, TYPED),
    "omw": (
        "# A title\teng\n00000001-n\teng:lemma\tcar\n00000002-n\teng:lemma\tbus\n"
        "00000001-n\teng:def\t0\ta vehicle\n00000001-n\teng:lemma\tmotor_car\n"
        "00000001-n\teng:lemma\tauto\n00000001-n\teng:lemma\tGAP!\n",
        GROUP,
    ),
    "prolog": ("s(1,1,'car',n,1,0).\ns(1,2,'auto',n,1,0).\ns(1,3,'motor car',n,1,0).\n", GROUP),
    "solr": ("# Vehicles\ncar, Auto,motor  car|0.9\n\n", GROUP),
    "openthesaurus": ("# Title\n(the) car;auto (short; old);motor car;veh.;auto...\n", GROUP),
    "retrofitting": ("car auto motor_car\nauto motor_car\n", GROUP),
}
GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="Label"/>
<key id="d1" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<graph edgedefault="undirected">
<edge source="n0" target="dog"><data key="d1">1.3</data></edge>
<node id="n0"><data key="d0">Cat</data></node><node id="dog"/><node id="alone"/>
<node id="from"/><node id="to"/><node id="null"/><node id="New York"/>
<edge source="to" target="from"/>
<edge source="null" target="New York"><data key="d1">1</data></edge>
</graph></graphml>"""
