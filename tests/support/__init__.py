"""Files, references and testers that several folders of tests share."""
