"""Setting homework for a class, and marking it.

assignment   a sheet for each student, and the key
variants     which graphs can be worked by hand
roster       which student a typed name means
numbers      which number a typed answer means
submissions  from a dict or a DataFrame to one student's marks
grades       the marks of the class, as a table, a CSV file and feedback
booklet      pages, joined into one PDF
"""
