"""Figures for reports and for due-diligence statements."""
