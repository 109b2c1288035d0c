# In these documents, the letters q and z stand only in text and in values, and the prefix is always `ns`.

def words():
    return "".join([choice(["q", "z", "qz", " ", "é", "&amp;", "&lt;", "\n"]) for _ in range(randint(0, 5))])

def name():
    return choice(["", "", "ns:"]) + choice(["a", "b", "long-one", "é_1"])

def element(depth):
    tag, keys = name(), sample(["id", "ns:id", "lang", "xml:lang"], randint(0, 3))
    head = tag + "".join([' %s="%s"' % (key, words()) for key in keys]) + choice(["", "", ' xmlns="urn:other"'])
    parts = [choice([words(), element(depth - 1)]) for _ in range(randint(0, 3) if depth else 0)]
    return "<%s>%s</%s>" % (head, "".join(parts), tag) if parts else "<%s/>" % head

def document():
    return '<root xmlns:ns="urn:own">%s%s</root>' % (words(), element(3))

def with_asides(xml):
    aside = choice(["<!-- a - b -->", "<?note some words?>", "<![CDATA[]]>"])
    return choice(["", '<?xml version="1.0" encoding="UTF-8"?>\n']) + xml.replace("</", aside + "</") + "<!---->"
