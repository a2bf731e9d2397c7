"""The messages that enter and leave the router: documents, decisions and rejections."""
