"""The parts of an upload: a zip's members and a workbook's sheets."""
