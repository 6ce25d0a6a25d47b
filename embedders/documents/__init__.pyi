from .transformer import DocumentVectorizer as DocumentVectorizer
