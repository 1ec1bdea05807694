"""Makes small DICOM files."""

import struct

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmread, uid


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def along_z(*heights):
    return [(0, 0, z) for z in heights]


def make_image(pixels, syntax=uid.ExplicitVRLittleEndian, **elements):
    """An axial CT of `pixels`, indexed x, y, frame[, sample]. None removes an element."""
    bits = 8 * pixels.itemsize
    is_colour = pixels.ndim == 4
    stored = pixels.swapaxes(0, 2).astype(
        pixels.dtype.newbyteorder("<" if syntax.is_little_endian else ">")
    )
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": "1.2.3.4.5",
        "Modality": "CT",
        "SeriesInstanceUID": "1.2.3.4",
        "ImagePositionPatient": [0, 0, 0],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [1, 1],
        "SamplesPerPixel": 3 if is_colour else 1,
        "PhotometricInterpretation": "RGB" if is_colour else "MONOCHROME2",
        "PlanarConfiguration": 0 if is_colour else None,
        "NumberOfFrames": pixels.shape[2] if pixels.shape[2] > 1 else None,
        "Columns": pixels.shape[0],
        "Rows": pixels.shape[1],
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": elements.get("BitsStored", bits) - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": stored.tobytes(),
    }
    image = item(**{name: value for name, value in (usual | elements).items() if value is not None})
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = syntax
    return image


def save(image, path):
    image.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, volume, positions=None, names=None, each=None, **elements):
    """A file for each slice. `each` has, for some elements, a value for each."""
    count = volume.shape[2]
    positions = [(0, 0, z) for z in range(count)] if positions is None else positions
    for k, name in enumerate(names or [f"{k}.dcm" for k in range(count)]):
        own = {
            "SOPInstanceUID": f"1.2.3.4.{k + 1}",
            "InstanceNumber": k + 1,
            "ImagePositionPatient": np.round(positions[k], 6).tolist(),
        }
        own |= {element: values[k] for element, values in (each or {}).items()}
        save(make_image(volume[:, :, k : k + 1], **own | elements), folder / name)
    return folder


def make_enhanced(volume, positions, slopes=None, **options):
    """One file with a frame for each position, in the plane of y and -z."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 1, 0, 0, 0, -1])],
        PixelMeasuresSequence=[item(PixelSpacing=[3, 2])],
    )
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=list(position))],
            PixelValueTransformationSequence=[item(RescaleSlope=slope, RescaleIntercept=0)],
        )
        for position, slope in zip(positions, slopes or [1] * len(positions), strict=True)
    ]
    return make_image(
        volume,
        SOPClassUID=uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        **dict.fromkeys(["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"]),
        **options,
    )


def make_mosaic(volume, normal=None, **elements):
    """The slices tiled two by two. `normal` is the way that Siemens's own header says they run."""
    width, height, count = volume.shape
    frame = np.zeros((2 * width, 2 * height, 1), volume.dtype)
    for k in range(count):
        frame[k % 2 * width :, k // 2 * height :, 0][:width, :height] = volume[..., k]
    usual = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"], "SpacingBetweenSlices": 3}
    image = make_image(frame, **usual | elements)
    image.private_block(0x19, "SIEMENS MR HEADER", create=True).add_new(0x0A, "US", count)
    if normal is not None:
        entries = {"NumberOfImagesInMosaic": [count], "AcquisitionMatrixText": [4]}
        entries["SliceNormalVector"] = normal
        header = b"SV10\4\3\2\1" + struct.pack("<2I", len(entries), 77)
        for name, values in entries.items():
            kind = b"FD" if values is normal else b"IS"
            header += struct.pack("<64sI4s3I", name.encode(), len(values), kind, 0, len(values), 77)
            for value in values:
                header += struct.pack("<4I8s", 7, 7, 77, 7, str(value).encode())
        image.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", header)
    return image


def make_structure_set(rois, **elements):
    """An RTSTRUCT. `rois` has the contours of each name, as lists of points in LPS."""

    def contour(points):
        return item(
            ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
            NumberOfContourPoints=len(points),
            ContourData=np.round(points, 3).ravel().tolist(),
        )

    numbers = range(3, 3 + 2 * len(rois), 2)
    file = item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.2.3.9.1",
        SeriesInstanceUID="1.2.3.9",
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            item(ROINumber=number, ROIName=name) for number, name in zip(numbers, rois, strict=True)
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=number, ContourSequence=[*map(contour, contours)])
            for number, contours in zip(numbers, rois.values(), strict=True)
        ][::-1],
        **elements,
    )
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return file


def make_segmentation(folder, masks, names, kind="BINARY", **options):
    """Has highdicom make a SEG of `masks`, indexed x, y, z, segment, for the series in `folder`."""
    import highdicom as hd
    from pydicom.sr.codedict import codes

    sources = [dcmread(path) for path in sorted(folder.glob("*.dcm"))]
    for source in sources:
        source.update(_STUDY)
    tissue = codes.SCT.Tissue
    return hd.seg.Segmentation(
        sources,
        masks.swapaxes(0, 2),
        kind,
        [
            hd.seg.SegmentDescription(k + 1, name, tissue, tissue, "MANUAL")
            for k, name in enumerate(names)
        ],
        *("1.2.3.8", 8, "1.2.3.8.1", 1, "none", "none", "1", "1"),
        **options,
    )


_STUDY = {
    "StudyInstanceUID": "1.2.3",
    "FrameOfReferenceUID": "1.2.3.7",
    "SliceThickness": 1,
    **dict.fromkeys(["PatientID", "PatientName", "PatientBirthDate", "PatientSex"], ""),
    **dict.fromkeys(["StudyID", "StudyDate", "StudyTime", "AccessionNumber"], ""),
}
